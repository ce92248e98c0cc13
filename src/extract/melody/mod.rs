//! A tune as weighted points (time, pitch), after Typke et al. (2003), whatever its key or tempo.

mod notes;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use self::notes::Note;
use super::recipe::{Extractor, Recipe};
use super::sound::{self, Format};
use crate::error::{Error, Result};
use crate::space::ground::GroundSettings;
use crate::space::{Descriptor, Signature, SpaceSettings};

/// Moving a note from the start of the tune to its end costs as much as moving it by this many
/// semitones.
const TIME_SCALE: f64 = 48.0;
/// A transport problem grows faster than the square of this. It must be at least the 128 pitches of
/// MIDI.
const MOST_POINTS: usize = 256;

pub const RECIPE: Recipe = Recipe {
    newest_version: 1,
    space: |_| space(),
    duplicate_radius: 0.9,
    recognises,
    build: |_| Ok(Extractor::Files(describe)),
};

fn space() -> SpaceSettings {
    SpaceSettings::Ptd(GroundSettings { dims: 2, scales: vec![TIME_SCALE, 1.0] })
}

pub fn recognises(head: &[u8]) -> bool {
    Format::of(head) == Some(Format::Midi)
}

pub fn describe(file: &[u8]) -> Result<Descriptor> {
    if !recognises(file) {
        return Err(sound::wrong_kind(file, "melodies as MIDI files"));
    }
    let line = top_line(Format::Midi.read(|| notes::read(file))?);
    if line.is_empty() {
        return Err(Error::invalid(
            "no_notes",
            "the MIDI file has no notes, other than percussion",
        ));
    }
    Ok(Descriptor::Signature(signature(&line)))
}

/// The highest voice, one note at a time. Every note lasts at least a tick.
fn top_line(mut notes: Vec<Note>) -> Vec<Note> {
    notes.sort_unstable_by_key(|note| (note.start, Reverse((note.pitch, note.end))));
    let mut line: Vec<Note> = vec![];
    for note in notes {
        let note = Note { end: note.end.max(note.start + 1), ..note };
        if let Some(last) = line.last_mut() {
            // Legato notes overlap a little, so a lower note is hidden only if half of it is
            // covered.
            if last.start == note.start
                || (last.pitch > note.pitch && 2 * last.end >= note.start + note.end)
            {
                continue;
            }
            last.end = last.end.min(note.start);
        }
        line.push(note);
    }
    line
}

/// Time runs from 0 to 1, pitch is in semitones from the mean, and a note weighs its share of the
/// sounding time.
fn signature(line: &[Note]) -> Signature {
    let (start, span) = (line[0].start, line[line.len() - 1].end - line[0].start);
    let length = |note: &Note| (note.end - note.start) as f64;
    let total: f64 = line.iter().map(length).sum();
    let mean = line.iter().map(|note| length(note) * f64::from(note.pitch)).sum::<f64>() / total;

    // A long tune is cut into ever fewer slices, within which the notes of one pitch become one
    // point.
    let mut points: BTreeMap<(usize, u8), [f64; 2]> = BTreeMap::new();
    let add = |sums: &mut [f64; 2], [weight, moment]: [f64; 2]| {
        *sums = [sums[0] + weight, sums[1] + moment]
    };
    for (index, note) in line.iter().enumerate() {
        let time = ((note.start - start) as f64 + length(note) / 2.0) / span as f64;
        let slice =
            if line.len() <= MOST_POINTS { index } else { (time * MOST_POINTS as f64) as usize };
        add(points.entry((slice, note.pitch)).or_default(), [length(note), length(note) * time]);
    }
    while points.len() > MOST_POINTS {
        for ((slice, pitch), sums) in std::mem::take(&mut points) {
            add(points.entry((slice / 2, pitch)).or_default(), sums);
        }
    }
    let point = |((_, pitch), [weight, moment]): ((usize, u8), [f64; 2])| {
        ((weight / total) as f32, vec![(moment / weight) as f32, (f64::from(pitch) - mean) as f32])
    };
    let (weights, centroids) = points.into_iter().map(point).unzip();
    Signature { weights, centroids }
}
