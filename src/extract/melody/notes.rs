//! The pitched notes of a MIDI file.

use std::collections::HashMap;

use midly::{Format, MidiMessage, TrackEventKind};

use crate::error::{Error, Result};
use crate::extract::sound::damaged;

const MAX_NOTES: usize = 1_000_000;
/// General MIDI's channel 10, whose keys choose drums.
const PERCUSSION: u8 = 9;

/// Times are in ticks, so tempo plays no part.
#[derive(Clone, Copy)]
pub struct Note {
    pub start: u64,
    pub end: u64,
    pub pitch: u8,
}

pub fn read(file: &[u8]) -> Result<Vec<Note>> {
    let (header, tracks) = midly::parse(file).map_err(damaged)?;
    if is_cut_short(tracks.unread()) {
        return Err(damaged("it is cut short"));
    }
    let (mut notes, mut now): (Vec<Note>, _) = (vec![], 0);
    // The latest note of each channel and key, while it sounds.
    let mut sounding = HashMap::<_, usize>::new();
    for track in tracks {
        if header.format != Format::Sequential {
            now = 0;
        }
        for event in track.map_err(damaged)? {
            let event = event.map_err(damaged)?;
            now += u64::from(event.delta.as_int());
            let TrackEventKind::Midi { channel, message } = event.kind else { continue };
            let (MidiMessage::NoteOn { key, vel } | MidiMessage::NoteOff { key, vel }) = message
            else {
                continue;
            };
            if let Some(note) = sounding.remove(&(channel, key)) {
                notes[note].end = now;
            }
            if matches!(message, MidiMessage::NoteOn { .. }) && vel > 0 && channel != PERCUSSION {
                if notes.len() == MAX_NOTES {
                    return Err(Error::too_large(format!("a melody may have {MAX_NOTES} notes")));
                }
                sounding.insert((channel, key), notes.len());
                notes.push(Note { start: now, end: now, pitch: key.as_int() });
            }
        }
        sounding.drain().for_each(|(_, note)| notes[note].end = now);
    }
    Ok(notes)
}

/// The parser forgives the slips of real files, and with them a track that runs past the end.
fn is_cut_short(mut chunks: &[u8]) -> bool {
    while let [b'M', b'T', b'r', b'k', a, b, c, d, rest @ ..] = chunks {
        let Some(after) = rest.get(u32::from_be_bytes([*a, *b, *c, *d]) as usize..) else {
            return true;
        };
        chunks = after;
    }
    false
}
