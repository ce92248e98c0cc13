//! From a picture of a silhouette to the outline of its largest part.

use visioncortex::{BinaryImage, PathWalker, PointI32};

use crate::error::{Error, Result};
use crate::extract::picture::Picture;
use crate::extract::raster::luma;

/// Grey levels that must part the darkest pixel from the lightest.
const LEAST_CONTRAST: u8 = 8;

/// The corners of the outline, which runs along pixel edges and ends where it starts.
pub fn trace(picture: &Picture) -> Result<Vec<[f64; 2]>> {
    let Picture { width, height, .. } = *picture;
    let mut inside = silhouette(picture)?;
    thicken_diagonals(&mut inside, width);
    let image = BinaryImage { pixels: inside.iter().copied().collect(), width, height };

    // Whether the top edge of each pixel is on an outline that was walked.
    let mut walked = vec![false; width * (height + 1)];
    let mut largest = (0, vec![]);
    for (at, &here) in inside.iter().enumerate() {
        if here == (at >= width && inside[at - width]) || walked[at] {
            continue;
        }
        let corners: Vec<_> =
            PathWalker::new(&image, PointI32::new((at % width) as i32, (at / width) as i32), true)
                .collect();
        let mut area = 0;
        for (from, to) in corners.iter().zip(&corners[1..]) {
            walked[from.y as usize * width..][from.x.min(to.x) as usize..from.x.max(to.x) as usize]
                .fill(true);
            area += i64::from((to.x - from.x) * from.y);
        }
        if area.abs() > largest.0 {
            largest = (area.abs(), corners);
        }
    }
    Ok(largest.1.iter().map(|corner| [corner.x.into(), corner.y.into()]).collect())
}

/// The pixels of the shade, dark or light, that covers less of the picture's border.
fn silhouette(picture: &Picture) -> Result<Vec<bool>> {
    let greys: Vec<_> = picture.rgb.iter().map(|&color| (luma(color) >> 8) as u8).collect();
    let threshold = threshold(&greys).ok_or_else(|| {
        Error::invalid(
            "no_shape",
            "the picture is blank; a shape is a silhouette, dark on light or light on dark",
        )
    })?;
    let rows = || greys.chunks_exact(picture.width);
    let sides = rows().flat_map(|row| [&row[0], &row[row.len() - 1]]);
    let border = rows().take(1).chain(rows().next_back()).flatten().chain(sides);
    let on_light = border.map(|&grey| if grey > threshold { 1 } else { -1 }).sum::<i32>() >= 0;
    Ok(greys.iter().map(|&grey| (grey > threshold) != on_light).collect())
}

/// The level midway between the mean of the greys up to it and the mean of those above (Ridler and
/// Calvard).
fn threshold(greys: &[u8]) -> Option<u8> {
    let (darkest, lightest) = (greys.iter().copied().min()?, greys.iter().copied().max()?);
    if lightest - darkest < LEAST_CONTRAST {
        return None;
    }
    let mut counts = [0; 256];
    // Silhouettes are long runs of one grey.
    greys.chunk_by(|a, b| a == b).for_each(|run| counts[usize::from(run[0])] += run.len());
    let mean = |from: u8, to: u8| {
        let levels = usize::from(from)..=usize::from(to);
        (levels.clone().map(|grey| grey * counts[grey]).sum::<usize>()
            / counts[levels].iter().sum::<usize>()) as u8
    };
    Some((0..8).fold(darkest.midpoint(lightest), |level, _| {
        mean(darkest, level).midpoint(mean(level + 1, lightest))
    }))
}

/// Adds a pixel where two touch only at a corner. That keeps thin lines whole, and no outline then
/// crosses itself.
fn thicken_diagonals(inside: &mut [bool], width: usize) {
    for start in (width..inside.len()).step_by(width) {
        let (above, row) = inside[start - width..start + width].split_at_mut(width);
        for x in 1..width {
            if (above[x - 1] != above[x]) & (row[x - 1] == above[x]) & (row[x] == above[x - 1]) {
                row[x - 1..=x].fill(true);
            }
        }
    }
}
