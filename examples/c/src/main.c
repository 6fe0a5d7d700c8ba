// Greets the name in a payload such as {"name":"Ada"}. If NOTIFY_URL is set, it
// posts the greeting there too.
#include <stdbool.h>

#include "runner.h"

static const char *skip_space(const char *at) { return at + strspn(at, " \t\r\n"); }

// token_end passes a whole string or one character. It gives NULL if the text ends first.
static const char *token_end(const char *at) {
  if (*at == '"') {
    for (at++; *at && *at != '"';) at += at[0] == '\\' && at[1] ? 2 : 1;
  }
  return *at ? at + 1 : NULL;
}

// find_name adds the payload's name, if it has one, to out, still escaped as JSON.
// It reports whether the payload has the expected shape, and stands in for a JSON library.
static bool find_name(const char *at, runner_buffer *out) {
  static const char key[] = "\"name\"";
  if (strncmp(at, "\xEF\xBB\xBF", 3) == 0) at += 3; // a byte-order mark
  at = skip_space(at);
  if (*at != '{') return *at == '\0';
  for (int depth = 0; token_end(at); at = skip_space(token_end(at))) {
    if (*at == '{') depth++;
    if (*at == '}' && --depth == 0) return true;
    const char *next = skip_space(token_end(at));
    if (depth == 1 && *next == ':' && strncmp(at, key, strlen(key)) == 0) {
      const char *value = skip_space(next + 1), *end = token_end(value);
      if (*value != '"' || !end) return false;
      runner_put(out, value + 1, end - value - 2);
      return true;
    }
  }
  return false;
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
