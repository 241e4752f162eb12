#include "native.h"

VALUE native_module, handle_class, model_class, engine_class, stream_class, context_class, sequence_class,
    grammar_class, adapter_class;

RUBY_FUNC_EXPORTED void Init_suri_native(void) {
  native_module = rb_define_module_under(rb_define_module("Suri"), "Native");
  handle_class = rb_define_class_under(native_module, "Handle", rb_cObject);
  model_class = rb_define_class_under(native_module, "Model", handle_class);
  engine_class = rb_define_class_under(native_module, "Engine", handle_class);
  stream_class = rb_define_class_under(native_module, "Stream", handle_class);
  context_class = rb_define_class_under(native_module, "Context", handle_class);
  sequence_class = rb_define_class_under(native_module, "Sequence", handle_class);
  grammar_class = rb_define_class_under(native_module, "Grammar", handle_class);
  adapter_class = rb_define_class_under(native_module, "Adapter", handle_class);
  define_adapters();
  define_handles();
  define_log();
  define_models();
  define_requests();
  define_sequences();
  define_sampling();
}
