//! Time and peak memory of decoding: `cargo bench --bench decode -- SIDE PATH...`, one line for
//! each file or folder.
//!
//! `decode.py` runs this on one photo in every format, beside Pillow.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use lookalike::extract::picture::decode;

static HELD: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

fn count(layout: Layout) -> Layout {
    PEAK.fetch_max(HELD.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
    layout
}

// SAFETY: every call goes unchanged to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(count(layout)) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc_zeroed(count(layout)) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Milliseconds for each input: the best of the rounds that start within half a second.
fn time<T, R>(inputs: &[T], work: impl Fn(&T) -> R) -> f64 {
    let (start, mut best) = (Instant::now(), Duration::MAX);
    while start.elapsed() < Duration::from_millis(500) {
        let round = Instant::now();
        inputs.iter().for_each(|input| drop(black_box(work(input))));
        best = best.min(round.elapsed());
    }
    best.as_secs_f64() * 1e3 / inputs.len() as f64
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let side = arguments.next().context("usage: decode SIDE PATH...")?.parse()?;
    println!("path\tdecode ms\tthumbnail ms\tpeak MiB");
    for path in arguments {
        let (mut files, mut pictures, mut peak) = (Vec::new(), Vec::new(), 0);
        for entry in walkdir::WalkDir::new(&path) {
            let entry = entry?;
            if entry.file_type().is_file() {
                let file = std::fs::read(entry.path())?;
                let before = HELD.load(Relaxed);
                PEAK.store(before, Relaxed);
                pictures
                    .push(decode(&file, side).with_context(|| entry.path().display().to_string())?);
                peak = peak.max(PEAK.load(Relaxed) - before);
                files.push(file);
            }
        }
        let (decoding, thumbnail) = (
            time(&files, |file| decode(file, side)),
            time(&pictures, |picture| picture.thumbnail()),
        );
        println!("{path}\t{decoding:.3}\t{thumbnail:.3}\t{:.1}", peak as f64 / f64::from(1 << 20));
    }
    Ok(())
}
