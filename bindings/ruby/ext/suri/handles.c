// Ruby objects that each own one reference. They start empty, so that the caller has its `ensure` in place
// before there is anything to release.
#include "native.h"

#include <ruby/thread.h>

typedef struct {
  void* handle;
  ssize_t weight;  // bytes that the collector has been told of
} Owner;

static void* take_handle(Owner* owner) {
  void* handle = owner->handle;
  if (owner->weight > 0) rb_gc_adjust_memory_usage(-owner->weight);
  *owner = (Owner){0};
  return handle;
}

static void free_owner(void* owner) {
  suri_release(take_handle(owner));
  xfree(owner);
}

static const rb_data_type_t owner_type = {.wrap_struct_name = "Suri::Native::Handle",
                                          .function = {.dfree = free_owner}};

static Owner* owner_of(VALUE object) { return rb_check_typeddata(object, &owner_type); }

static VALUE allocate(VALUE klass) { return rb_data_typed_object_zalloc(klass, sizeof(Owner), &owner_type); }

VALUE new_handle(void) { return allocate(handle_class); }

void* handle_of(VALUE object) {
  void* handle = owner_of(object)->handle;
  if (handle == NULL) raise_status(SURI_ERROR_CLOSED, "the model is closed");
  return handle;
}

void adopt_handle(VALUE object, void* handle) {
  Owner* owner = owner_of(object);
  suri_release(take_handle(owner));
  owner->handle = handle;
}

static void* release_now(void* handle) {
  suri_release(handle);
  return handle;
}

VALUE release_handle(VALUE object) {
  suri_release(take_handle(owner_of(object)));
  return Qnil;
}

// The last reference to weights takes a while to go. With an interrupt pending, Ruby keeps the GVL.
static VALUE release_without_gvl(VALUE self) {
  void* handle = take_handle(owner_of(self));
  if (handle != NULL && rb_thread_call_without_gvl2(release_now, handle, NULL, NULL) == NULL) {
    suri_release(handle);
  }
  return Qnil;
}

static VALUE is_empty(VALUE self) { return owner_of(self)->handle == NULL ? Qtrue : Qfalse; }

static VALUE set_weight(VALUE self, VALUE bytes) {
  const ssize_t weight = NUM2SSIZET(bytes);
  Owner* owner = owner_of(self);
  rb_gc_adjust_memory_usage(weight - owner->weight);
  owner->weight = weight;
  return bytes;
}

VALUE expect_class(VALUE object, VALUE expected) {
  if (!RTEST(rb_obj_is_kind_of(object, expected)))
    rb_raise(rb_eTypeError, "expected a %" PRIsVALUE, expected);
  return object;
}

void define_handles(void) {
  rb_define_alloc_func(handle_class, allocate);
  rb_define_method(handle_class, "release", release_without_gvl, 0);
  rb_define_method(handle_class, "empty?", is_empty, 0);
  rb_define_method(handle_class, "weight=", set_weight, 1);
}
