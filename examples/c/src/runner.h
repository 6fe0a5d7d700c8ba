// Runner's handler ABI, version 1: payload, output, failure and HTTP.
// Any other call is declared with RUNNER_CALL and used as runner_http uses its own.
#ifndef RUNNER_H
#define RUNNER_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RUNNER_IMPORT(name) __attribute__((import_module("runner/v1"), import_name(#name)))
#define RUNNER_CALL(name) RUNNER_IMPORT(name) uint64_t runner_call_##name(const void *request, uint32_t size)

// RUNNER_HANDLER starts the function that runs each job. It returns RUNNER_KEEP,
// or RUNNER_DISCARD if this instance should not run another.
#define RUNNER_HANDLER(payload_size) \
  __attribute__((export_name("runner_v1_run"))) uint32_t runner_v1_run(uint32_t payload_size)
enum { RUNNER_KEEP, RUNNER_DISCARD };

RUNNER_IMPORT(input) void runner_copy_input(void *to, uint32_t size);
RUNNER_IMPORT(reply) void runner_copy_reply(void *to, uint32_t size);
RUNNER_IMPORT(output) void runner_output(const void *output, uint32_t size);
RUNNER_CALL(fail);
RUNNER_CALL(http);

// A buffer grows as it is written to, and keeps a NUL after its last byte.
// Start one as {0}, and free its data.
typedef struct {
  char *data;
  uint32_t size;
} runner_buffer;

static inline char *runner_extend(runner_buffer *buffer, uint32_t size) {
  buffer->data = realloc(buffer->data, buffer->size + size + 1);
  if (!buffer->data) {
    fputs("out of memory\n", stderr);
    abort();
  }
  buffer->size += size;
  buffer->data[buffer->size] = '\0';
  return buffer->data + buffer->size - size;
}

static inline void runner_put(runner_buffer *buffer, const void *data, uint32_t size) {
  memcpy(runner_extend(buffer, size), data, size);
}

static inline void runner_put_u32(runner_buffer *buffer, uint32_t n) { runner_put(buffer, &n, sizeof n); }
static inline void runner_put_i64(runner_buffer *buffer, int64_t n) { runner_put(buffer, &n, sizeof n); }

static inline void runner_put_bytes(runner_buffer *buffer, const void *data, uint32_t size) {
  runner_put_u32(buffer, size);
  runner_put(buffer, data, size);
}

static inline void runner_put_str(runner_buffer *buffer, const char *text) {
  runner_put_bytes(buffer, text, strlen(text));
}

static inline uint32_t runner_take_u32(const char **at) {
  uint32_t n;
  memcpy(&n, *at, sizeof n);
  *at += sizeof n;
  return n;
}

static inline runner_buffer runner_payload(uint32_t size) {
  runner_buffer payload = {0};
  runner_copy_input(runner_extend(&payload, size), size);
  return payload;
}

typedef enum { RUNNER_RETRY, RUNNER_PERMANENT } runner_failure;

// runner_fail fails the attempt once the handler returns.
static inline void runner_fail(runner_failure kind, const char *message) {
  runner_buffer request = {0};
  runner_put_u32(&request, kind);
  runner_put_i64(&request, 0); // retry after
  runner_put_str(&request, message);
  runner_put_str(&request, ""); // stack
  runner_call_fail(request.data, request.size);
  free(request.data);
}

// runner_http makes a request to one of the function's allowed_hosts. headers is
// name, value, name, value and so on, then NULL. It returns the HTTP status and
// adds the body to response, or returns 0 and adds the reason there.
static inline uint32_t runner_http(const char *method, const char *url, const char *const *headers,
                                   runner_buffer body, runner_buffer *response) {
  uint32_t strings = 0;
  while (headers && headers[strings]) strings++;

  runner_buffer request = {0}, reply = {0};
  runner_put_str(&request, method);
  runner_put_str(&request, url);
  runner_put_u32(&request, strings / 2);
  for (uint32_t i = 0; i < strings; i++) runner_put_str(&request, headers[i]);
  runner_put_bytes(&request, body.data, body.size);
  runner_put_i64(&request, 0);  // no timeout but the job's
  runner_put_u32(&request, 10); // redirects
  uint64_t result = runner_call_http(request.data, request.size);
  runner_copy_reply(runner_extend(&reply, (uint32_t)result), (uint32_t)result);

  const char *at = reply.data;
  uint32_t status = 0, size = reply.size;
  if (result >> 32 == 0) {
    status = runner_take_u32(&at);
    for (strings = 2 * runner_take_u32(&at); strings > 0; strings--) {
      uint32_t skipped = runner_take_u32(&at);
      at += skipped;
    }
    size = runner_take_u32(&at);
  }
  runner_put(response, at, size);
  free(request.data);
  free(reply.data);
  return status;
}

#endif
