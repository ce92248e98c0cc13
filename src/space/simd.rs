//! Which SIMD instructions the kernels use.

use std::sync::LazyLock;

use fearless_simd::Level;

/// The level in use: the widest that the CPU has, unless `LOOKALIKE_SIMD` names another that it
/// has.
pub fn level() -> Level {
    static LEVEL: LazyLock<Level> = LazyLock::new(|| {
        let wanted = std::env::var("LOOKALIKE_SIMD").unwrap_or_default();
        available().into_iter().find(|&level| name(level) == wanted).unwrap_or_else(Level::new)
    });
    *LEVEL
}

/// Every level that this CPU can run, widest first.
pub fn available() -> Vec<Level> {
    let widest = Level::new();
    let mut levels = vec![widest];
    #[cfg(target_arch = "x86_64")]
    levels.extend(
        [widest.as_avx2().map(Level::Avx2), widest.as_sse4_2().map(Level::Sse4_2)]
            .into_iter()
            .flatten(),
    );
    levels.push(Level::baseline());
    levels.dedup_by_key(|level| name(*level));
    levels
}

pub fn name(level: Level) -> &'static str {
    match level {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(_) => "avx512",
        #[cfg(target_arch = "x86_64")]
        Level::Avx2(_) => "avx2",
        #[cfg(target_arch = "x86_64")]
        Level::Sse4_2(_) => "sse4.2",
        #[cfg(target_arch = "aarch64")]
        Level::Neon(_) => "neon",
        _ => "baseline",
    }
}
