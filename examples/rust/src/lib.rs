//! Greets the name in a payload such as `{"name":"Ada"}`. If `NOTIFY_URL` is
//! set, it posts the greeting there too.

mod runner;

use runner::Error;

/// Runs each job.
fn handle(payload: &[u8]) -> Result<Vec<u8>, Error> {
    let name = std::str::from_utf8(payload)
        .ok()
        .and_then(find_name)
        .ok_or_else(|| Error::Permanent(r#"the payload must look like {"name":"Ada"}"#.into()))?;
    let greeting = format!(r#"{{"greeting":"Hello, {name}!"}}"#).into_bytes();
    eprintln!("made a greeting of {} bytes", greeting.len()); // the job's log

    if let Ok(url) = std::env::var("NOTIFY_URL") {
        let response = runner::http("POST", &url, &[("Content-Type", "application/json")], &greeting)?;
        if response.status >= 300 {
            let body = String::from_utf8_lossy(&response.body);
            return Err(Error::Retry(format!("NOTIFY_URL answered {}: {body}", response.status)));
        }
    }
    Ok(greeting)
}

/// Returns the payload's name, still escaped as JSON. It stands in for a crate
/// such as serde_json, so that the project builds with nothing to download.
fn find_name(payload: &str) -> Option<&str> {
    let payload = payload.trim_start_matches('\u{feff}'); // a byte-order mark
    if payload.trim().is_empty() {
        return Some("");
    }
    let rest = ["{", "\"name\"", ":", "\""]
        .iter()
        .try_fold(payload, |rest, token| rest.trim_start().strip_prefix(token))?;
    let mut escaped = false;
    let end = rest.find(|c| {
        let closes = c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        closes
    })?;
    Some(&rest[..end])
}
