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

/// Returns the payload's name, still escaped as JSON, or an empty one if it has
/// none. It stands in for a crate such as serde_json, so that the project builds
/// with nothing to download.
fn find_name(payload: &str) -> Option<&str> {
    let mut rest = payload.trim_start_matches('\u{feff}').trim(); // a byte-order mark
    if !rest.starts_with('{') {
        return rest.is_empty().then_some("");
    }
    let mut depth = 0;
    loop {
        match take_token(&mut rest)? {
            "{" => depth += 1,
            "}" if depth == 1 => return Some(""),
            "}" => depth -= 1,
            "\"name\"" if depth == 1 && rest.starts_with(':') => {
                take_token(&mut rest)?;
                return take_token(&mut rest)?.strip_prefix('"')?.strip_suffix('"');
            }
            _ => {}
        }
    }
}

/// Takes a whole string or one character, and the space after it.
fn take_token<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let mut chars = rest.chars();
    if chars.next()? == '"' {
        loop {
            match chars.next()? {
                '"' => break,
                '\\' => chars.next()?,
                other => other,
            };
        }
    }
    let token = &rest[..rest.len() - chars.as_str().len()];
    *rest = chars.as_str().trim_start();
    Some(token)
}
