//! Runner's handler ABI, version 1: payload, output, failure and HTTP. Any other
//! call is declared beside `http` and made through `call`.

#[link(wasm_import_module = "runner/v1")]
extern "C" {
    fn input(to: *mut u8, size: usize);
    fn reply(to: *mut u8, size: usize);
    fn output(from: *const u8, size: usize);
    fn fail(request: *const u8, size: usize) -> u64;
    #[link_name = "http"]
    fn send_http(request: *const u8, size: usize) -> u64;
}

/// Why an attempt failed.
pub enum Error {
    /// Spends a retry.
    Retry(String),
    /// Fails the job at once.
    Permanent(String),
}

/// The answer to [`http`], whatever its status.
pub struct Response {
    pub status: u32,
    pub body: Vec<u8>,
}

#[no_mangle]
extern "C" fn runner_v1_run(payload_size: usize) -> u32 {
    const KEEP_INSTANCE: u32 = 0;
    let mut payload = vec![0; payload_size];
    // SAFETY: the host touches only the ranges that it is given, and keeps none.
    unsafe { input(payload.as_mut_ptr(), payload.len()) };
    let (kind, message) = match crate::handle(&payload) {
        Ok(bytes) => {
            // SAFETY: as above.
            unsafe { output(bytes.as_ptr(), bytes.len()) };
            return KEEP_INSTANCE;
        }
        Err(Error::Retry(message)) => (0, message),
        Err(Error::Permanent(message)) => (1, message),
    };
    let (retry_after, stack) = (0, "");
    let _ = call(fail, Writer::default().u32(kind).i64(retry_after).bytes(message).bytes(stack));
    KEEP_INSTANCE
}

/// Makes a request to one of the function's `allowed_hosts`.
pub fn http(method: &str, url: &str, headers: &[(&str, &str)], body: &[u8]) -> Result<Response, Error> {
    let (timeout, redirects) = (0, 10);
    let mut request = Writer::default().bytes(method).bytes(url).u32(headers.len() as u32);
    for (name, value) in headers {
        request = request.bytes(name).bytes(value);
    }
    let answer = call(send_http, request.bytes(body).i64(timeout).u32(redirects))?;

    let mut reader = Reader(&answer);
    let status = reader.u32();
    for _header_name_or_value in 0..2 * reader.u32() {
        reader.bytes();
    }
    Ok(Response { status, body: reader.bytes().to_vec() })
}

fn call(import: unsafe extern "C" fn(*const u8, usize) -> u64, request: Writer) -> Result<Vec<u8>, Error> {
    // SAFETY: the host touches only the ranges that it is given, and keeps none.
    let result = unsafe { import(request.0.as_ptr(), request.0.len()) };
    let mut answer = vec![0; result as u32 as usize];
    // SAFETY: as above.
    unsafe { reply(answer.as_mut_ptr(), answer.len()) };
    match result >> 32 {
        0 => Ok(answer),
        _ => Err(Error::Retry(String::from_utf8_lossy(&answer).into_owned())),
    }
}

#[derive(Default)]
struct Writer(Vec<u8>);

impl Writer {
    fn raw(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }

    fn u32(self, n: u32) -> Self {
        self.raw(&n.to_le_bytes())
    }

    fn i64(self, n: i64) -> Self {
        self.raw(&n.to_le_bytes())
    }

    fn bytes(self, bytes: impl AsRef<[u8]>) -> Self {
        self.u32(bytes.as_ref().len() as u32).raw(bytes.as_ref())
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn raw(&mut self, size: usize) -> &'a [u8] {
        let (field, rest) = self.0.split_at(size);
        self.0 = rest;
        field
    }

    fn u32(&mut self) -> u32 {
        u32::from_le_bytes(self.raw(4).try_into().expect("four bytes"))
    }

    fn bytes(&mut self) -> &'a [u8] {
        let size = self.u32();
        self.raw(size as usize)
    }
}
