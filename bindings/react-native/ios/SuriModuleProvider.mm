#import <Foundation/Foundation.h>
#import <ReactCommon/RCTTurboModule.h>

#include "SuriModule.h"

// Found by its name, which codegenConfig in package.json gives.
@interface SuriModuleProvider : NSObject <RCTModuleProvider>
@end

@implementation SuriModuleProvider

- (std::shared_ptr<facebook::react::TurboModule>)getTurboModule:
    (const facebook::react::ObjCTurboModule::InitParams&)params {
  return std::make_shared<facebook::react::SuriModule>(params.jsInvoker);
}

@end
