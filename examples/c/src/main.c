// Greets the name in a payload such as {"name":"Ada"}. If NOTIFY_URL is set, it
// posts the greeting there too.
#include <stdbool.h>

#include "runner.h"

static const char space[] = " \t\r\n";

// find_name adds the payload's name to out, still escaped as JSON, and reports
// whether the payload has the expected shape. It stands in for a JSON library.
static bool find_name(const char *at, runner_buffer *out) {
  static const char *const before[] = {"{", "\"name\"", ":", "\""};
  if (strncmp(at, "\xEF\xBB\xBF", 3) == 0) at += 3; // a byte-order mark
  if (at[strspn(at, space)] == '\0') return true;
  for (size_t i = 0; i < sizeof before / sizeof *before; i++) {
    at += strspn(at, space);
    if (strncmp(at, before[i], strlen(before[i])) != 0) return false;
    at += strlen(before[i]);
  }
  const char *end = at;
  while (*end && *end != '"') end += end[0] == '\\' && end[1] ? 2 : 1;
  runner_put(out, at, end - at);
  return *end == '"';
}

static void notify(const char *url, runner_buffer greeting) {
  const char *headers[] = {"Content-Type", "application/json", NULL};
  runner_buffer response = {0};
  uint32_t status = runner_http("POST", url, headers, greeting, &response);
  if (status == 0) {
    runner_fail(RUNNER_RETRY, response.data);
  } else if (status >= 300) {
    char message[256];
    snprintf(message, sizeof message, "NOTIFY_URL answered %u: %s", status, response.data);
    runner_fail(RUNNER_RETRY, message);
  }
  free(response.data);
}

RUNNER_HANDLER(payload_size) {
  static const char start[] = "{\"greeting\":\"Hello, ", end[] = "!\"}";
  runner_buffer payload = runner_payload(payload_size), greeting = {0};

  runner_put(&greeting, start, strlen(start));
  if (find_name(payload.data, &greeting)) {
    runner_put(&greeting, end, strlen(end));
    fprintf(stderr, "made a greeting of %u bytes\n", greeting.size); // the job's log
    const char *url = getenv("NOTIFY_URL");
    if (url) notify(url, greeting);
    runner_output(greeting.data, greeting.size);
  } else {
    runner_fail(RUNNER_PERMANENT, "the payload must look like {\"name\":\"Ada\"}");
  }

  // The instance runs more jobs, so whatever is not freed adds up.
  free(payload.data);
  free(greeting.data);
  return RUNNER_KEEP;
}
