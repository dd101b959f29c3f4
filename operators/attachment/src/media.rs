//! What kind of file this is.

const UNKNOWN: &str = "application/octet-stream";
/// Many formats are a zip or an OLE file inside, and only their extension tells which.
const CONTAINERS: [&[u8]; 2] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0"];

/// The media type of a file called `name` that begins with `head`.
pub(crate) fn media_type(name: &str, head: &[u8]) -> &'static str {
    let by_name = mime_guess::from_path(name).first_raw().filter(|&found| found != UNKNOWN);
    let is_text = !head.is_empty()
        && !head.contains(&0)
        && str::from_utf8(head).err().is_none_or(|error| error.error_len().is_none());
    // Text may begin like anything: a list of cars with `BM`, as a bitmap does.
    let by_content = infer::get(head)
        .map(|found| found.mime_type())
        .filter(|found| !is_text || found.starts_with("text/") || *found == "application/pdf");
    match by_content {
        Some(found) if !is_text && !CONTAINERS.iter().any(|magic| head.starts_with(magic)) => found,
        _ => by_name.or(by_content).unwrap_or(if is_text { "text/plain" } else { UNKNOWN }),
    }
}
