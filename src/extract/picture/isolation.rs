//! Runs a decoder in a process of its own, where a crash or a hang costs only that one file.
//!
//! The HEVC and AV1 decoders hold much `unsafe` code, and the AV1 decoder calls its inner loops as
//! C functions, where a panic cannot be caught.

use std::io::{self, Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::Picture;
use super::errors::malformed;
use crate::error::{Error, Kind, Result};

/// Far more than the largest picture takes.
#[cfg(target_os = "linux")]
const PROCESSOR_SECONDS: libc::rlim_t = 300;

static WORKER: OnceLock<fn() -> io::Result<Command>> = OnceLock::new();

/// From now on, HEIC and AVIF are decoded by this command, which must call
/// [`decode_for_parent`](super::decode_for_parent).
pub fn isolate_with(worker: fn() -> io::Result<Command>) {
    WORKER.get_or_init(|| worker);
}

#[derive(Serialize, Deserialize)]
enum Answer {
    Pictures(Vec<Picture>),
    Damaged(String),
    Unsupported(String),
    TooLarge(String),
}

/// Has the worker decode the file, if one is set. Otherwise it calls `here`.
#[cfg_attr(not(any(feature = "avif", feature = "heic")), expect(dead_code))]
pub fn decode(
    bytes: &[u8],
    sides: &[usize],
    here: impl FnOnce() -> Result<Vec<Picture>>,
) -> Result<Vec<Picture>> {
    let Some(worker) = WORKER.get() else { return here() };
    let output = worker().and_then(|worker| ask(worker, bytes, sides)).map_err(|error| {
        Error::unavailable("decoder_unavailable", format!("cannot run its decoder: {error}"))
    })?;
    if was_stopped(output.status) {
        return Err(Error::unavailable(
            "decoder_unavailable",
            "its decoder was stopped; try again",
        ));
    }
    match postcard::from_bytes(&output.stdout) {
        Ok(Answer::Pictures(pictures))
            if pictures.len() == sides.len() && pictures.iter().all(is_whole) =>
        {
            Ok(pictures)
        }
        Ok(Answer::Damaged(message)) => Err(Error { message, ..malformed() }),
        Ok(Answer::Unsupported(message)) => Err(Error::unsupported(message)),
        Ok(Answer::TooLarge(message)) => Err(Error::too_large(message)),
        _ => Err(malformed()),
    }
}

fn ask(mut worker: Command, bytes: &[u8], sides: &[usize]) -> io::Result<std::process::Output> {
    // The environment holds the keys, and a decoder's complaints are no lines of the log.
    worker.env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = worker.spawn()?;
    let mut input = child.stdin.take().expect("it is piped");
    // The worker reads everything before it writes. If it ends sooner, its status says why.
    postcard::to_io(sides, &mut input).ok();
    input.write_all(bytes).ok();
    drop(input);
    child.wait_with_output()
}

/// Whether someone else ended the worker, such as a service manager or the kernel when memory is
/// short. That says nothing about the file.
#[cfg(target_os = "linux")]
fn was_stopped(status: ExitStatus) -> bool {
    use std::os::unix::process::ExitStatusExt;
    matches!(status.signal(), Some(libc::SIGINT | libc::SIGTERM | libc::SIGKILL))
}

#[cfg(not(target_os = "linux"))]
fn was_stopped(_: ExitStatus) -> bool {
    false
}

fn is_whole(picture: &Picture) -> bool {
    let pixels = picture.rgb.len();
    pixels > 0
        && picture.width.checked_mul(picture.height) == Some(pixels)
        && picture.alpha.as_ref().is_none_or(|alpha| alpha.len() == pixels)
}

/// The worker's side.
pub fn answer_parent(
    decode: impl FnOnce(&[u8], &[usize]) -> Result<Vec<Picture>>,
) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    limit_self();
    let mut input = Vec::new();
    io::stdin().read_to_end(&mut input)?;
    let (sides, bytes): (Vec<usize>, _) =
        postcard::take_from_bytes(&input).map_err(io::Error::other)?;
    let answer = match decode(bytes, &sides) {
        Ok(pictures) => Answer::Pictures(pictures),
        Err(Error { kind: Kind::Unsupported, message, .. }) => Answer::Unsupported(message),
        Err(Error { kind: Kind::TooLarge, message, .. }) => Answer::TooLarge(message),
        Err(Error { message, .. }) => Answer::Damaged(message),
    };
    let mut output = io::stdout();
    output.write_all(&postcard::to_stdvec(&answer).map_err(io::Error::other)?)?;
    output.flush()
}

/// A loop without end is stopped, and a crash leaves no core file.
#[cfg(target_os = "linux")]
fn limit_self() {
    let time = libc::rlimit { rlim_cur: PROCESSOR_SECONDS, rlim_max: libc::RLIM_INFINITY };
    let core = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls take a pointer to a live `rlimit`, and keep nothing.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CPU, &time);
        libc::setrlimit(libc::RLIMIT_CORE, &core);
    }
}
