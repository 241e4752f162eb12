// Stands for the package "react-native" in bundles.
import { host } from "./host";

export interface TurboModule {
  getConstants?(): object;
}

// eslint-disable-next-line @typescript-eslint/no-namespace -- React Native has it as one
export declare namespace CodegenTypes {
  type UnsafeObject = object;
}

export const TurboModuleRegistry = {
  // eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- React Native's signature
  getEnforcing<T extends TurboModule>(name: string): T {
    const module = host.modules[name];
    if (!module) throw new Error(`there is no module ${name}`);
    // Each lookup in a module makes a new function, so React Native too keeps them in a plain object.
    const methods: object = Object.fromEntries(
      Object.getOwnPropertyNames(module).map((key) => [key, module[key]]),
    );
    return methods as T;
  },
};
