//! Typed views of shared bytes, which may be on the heap or mapped from a file.

use std::io::{self, Write};
use std::marker::PhantomData;
use std::ops::Deref;

use bytemuck::{Pod, Zeroable};
use bytes::Bytes;

/// A cache line. Every array starts on one.
pub const LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

const _: () =
    assert!(cfg!(target_endian = "little"), "snapshot files are mapped as little-endian numbers");

/// The one account of the process's memory: the share that each use may hold at most. The rest is
/// for the program, the database's cache and large collections' indexes.
#[derive(Clone, Copy)]
pub struct Account {
    pub total: usize,
}

impl Account {
    pub fn decoding(self) -> usize {
        self.total / 8 * 3
    }

    pub fn uploads(self) -> usize {
        self.total / 8
    }

    pub fn queries(self) -> usize {
        self.total / 12
    }

    /// Bodies and answers of any length, a piece at a time.
    pub fn streams(self) -> usize {
        self.total / 16
    }

    pub fn connections(self) -> usize {
        self.total / 8
    }

    /// Hits that wait for their readers.
    pub fn answers(self) -> usize {
        self.total / 32
    }

    /// Columns of metadata, and what filters have selected from them.
    pub fn filters(self) -> usize {
        self.total / 24
    }

    pub fn open_collections(self) -> usize {
        self.total / 12
    }
}

#[derive(Clone)]
pub struct Array<T> {
    bytes: Bytes,
    element: PhantomData<T>,
}

impl<T: Pod> Array<T> {
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// Takes `len` elements, and the padding after them, from the front of `bytes`.
    pub fn take(bytes: &mut Bytes, len: usize) -> Option<Self> {
        let size = len.checked_mul(size_of::<T>())?;
        let padded = size.checked_next_multiple_of(LINE).filter(|&padded| padded <= bytes.len())?;
        Some(Self { bytes: bytes.split_to(padded).slice(..size), element: PhantomData })
    }

    /// Takes what `write_counted` wrote.
    pub fn take_counted(bytes: &mut Bytes) -> Option<Self> {
        let len = Array::<u64>::take(bytes, 1)?[0];
        Self::take(bytes, len.try_into().ok()?)
    }
}

impl<T: Pod> Deref for Array<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // Empty `Bytes` have no alignment.
        if self.bytes.is_empty() { &[] } else { bytemuck::cast_slice(&self.bytes) }
    }
}

/// Writes an array in the form that `Array::take` reads.
pub fn write_array<T: Pod>(out: &mut dyn Write, values: &[T]) -> io::Result<()> {
    out.write_all(bytemuck::cast_slice(values))?;
    pad(out, size_of_val(values))
}

/// Writes an array whose length its reader cannot work out.
pub fn write_counted<T: Pod>(out: &mut dyn Write, values: &[T]) -> io::Result<()> {
    write_array(out, &[values.len() as u64])?;
    write_array(out, values)
}

/// Ends an array of `size` bytes that was written in pieces.
pub fn pad(out: &mut dyn Write, size: usize) -> io::Result<()> {
    out.write_all(&[0; LINE][..size.next_multiple_of(LINE) - size])
}

/// Copies bytes to the start of a cache line, in huge pages if there are enough to fill one.
pub fn aligned_copy(bytes: &[u8]) -> Bytes {
    if bytes.len() >= HUGE_PAGE
        && let Ok(mut map) = memmap2::MmapMut::map_anon(bytes.len().next_multiple_of(HUGE_PAGE))
    {
        #[cfg(target_os = "linux")]
        map.advise(memmap2::Advice::HugePage).ok();
        map[..bytes.len()].copy_from_slice(bytes);
        return Bytes::from_owner(map).slice(..bytes.len());
    }
    let mut lines = vec![Line::zeroed(); bytes.len().div_ceil(LINE)];
    bytemuck::cast_slice_mut(&mut lines)[..bytes.len()].copy_from_slice(bytes);
    Bytes::from_owner(Lines(lines)).slice(..bytes.len())
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; LINE]);

struct Lines(Vec<Line>);

impl AsRef<[u8]> for Lines {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

/// Gives freed memory back to the system. After a bulk load glibc would otherwise keep hundreds of
/// megabytes.
pub fn release() {
    // SAFETY: `malloc_trim` touches only memory that is already free.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Asks the CPU to start loading `values`.
#[inline(always)]
pub fn prefetch<T>(values: &[T]) {
    for offset in (0..size_of_val(values)).step_by(LINE) {
        let address = values.as_ptr().cast::<i8>().wrapping_add(offset);
        // SAFETY: a prefetch is a hint that cannot fault, and SSE is part of x86-64.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_prefetch(address, std::arch::x86_64::_MM_HINT_T0);
        }
        // SAFETY: a prefetch is a hint that cannot fault.
        #[cfg(target_arch = "aarch64")]
        unsafe {
            std::arch::asm!("prfm pldl1keep, [{0}]", in(reg) address, options(nostack, readonly, preserves_flags));
        }
    }
}
