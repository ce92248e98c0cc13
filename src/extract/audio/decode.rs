//! Decodes audio to one channel, a packet at a time.

use std::io::{Cursor, ErrorKind, Read};

use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::codecs::audio::well_known::CODEC_ID_OPUS;
use symphonia::core::errors::Error as Failure;
use symphonia::core::formats::{FormatReader, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream, ReadOnlySource};
use symphonia::core::packet::Packet;
use symphonia::default::{get_codecs, get_probe};

use super::wav;
use crate::error::{Error, Result};
use crate::extract::sound::{Format, damaged, first_mp3_frame};

pub const TAKES: &str = "audio: WAV, FLAC, MP3 or Ogg Vorbis";
const MAX_SECONDS: u64 = 600;
/// Over all channels. It bounds the work for files of many channels at a high rate.
const MAX_SAMPLES: u64 = 1 << 28;
const MAX_RATE: u32 = 768_000;
const MIN_RATE: u32 = 1000;

pub struct Recording<'a> {
    pub rate: u32,
    format: Format,
    reader: Box<dyn FormatReader + 'a>,
    track: u32,
    declared_frames: Option<u64>,
    codec: AudioCodecParameters,
}

impl<'a> Recording<'a> {
    /// Checks the length by walking the packets, without decoding any: headers may omit it, guess
    /// it or lie.
    pub fn open(file: &'a [u8], format: Format) -> Result<Self> {
        let mut walk = Self::start(file, format)?;
        let channels = walk.codec.channels.as_ref().map_or(1, |channels| channels.count());
        let mut frames = 0;
        while let Some(packet) = walk.next_packet()? {
            frames += packet.dur.get();
            walk.check_length(frames, channels)?;
        }
        // A WAV's length is checked by then, and those of MP3 and Ogg are estimates.
        if format == Format::Flac && walk.declared_frames.is_some_and(|declared| frames < declared)
        {
            return Err(damaged("it is cut short"));
        }
        Self::start(file, format)
    }

    /// Hands over the mean of the channels, in pieces.
    pub fn decode(mut self, mut take: impl FnMut(&[f32])) -> Result<()> {
        let mut decoder =
            get_codecs().make_audio_decoder(&self.codec, &Default::default()).map_err(refusal)?;
        let mut planes: Vec<Vec<f32>> = vec![];
        let mut frames = 0;
        while let Some(packet) = self.next_packet()? {
            let audio = match decoder.decode(&packet) {
                // An MP3 that was cut from a longer one starts with frames that depend on lost
                // ones.
                Err(Failure::DecodeError(_) | Failure::IoError(_))
                    if self.format == Format::Mp3 =>
                {
                    continue;
                }
                decoded => decoded.map_err(refusal)?,
            };
            frames += audio.frames() as u64;
            self.check_length(frames, audio.num_planes())?;
            audio.copy_to_vecs_planar(&mut planes);
            let share = 1.0 / planes.len() as f32;
            let Some((mono, others)) = planes.split_first_mut() else { continue };
            for other in others {
                mono.iter_mut().zip(other).for_each(|(sum, sample)| *sum += *sample);
            }
            mono.iter_mut().for_each(|sum| *sum *= share);
            take(mono);
        }
        if frames == 0 { Err(damaged("it holds no samples")) } else { Ok(()) }
    }

    fn start(file: &'a [u8], format: Format) -> Result<Self> {
        let stream = MediaSourceStream::new(source(file, format)?, Default::default());
        let probed =
            get_probe().probe(&Default::default(), stream, Default::default(), Default::default());
        let reader = probed.map_err(|failure| match failure {
            // The file starts as the format does, so a reader that finds nothing has met damage.
            Failure::Unsupported(cause) if cause.contains("probe") => {
                damaged("no audio follows its first bytes")
            }
            failure => refusal(failure),
        })?;
        let found = reader.default_track(TrackType::Audio).and_then(|track| {
            Some((track.id, track.num_frames, track.codec_params.as_ref()?.audio()?.clone()))
        });
        let (track, declared_frames, codec) =
            found.ok_or_else(|| unsupported("it has no audio track of a known codec"))?;
        if codec.codec == CODEC_ID_OPUS {
            return Err(unsupported("Opus is not supported"));
        }
        match codec.sample_rate.unwrap_or(0) {
            rate @ MIN_RATE..=MAX_RATE => {
                Ok(Self { rate, format, reader, track, declared_frames, codec })
            }
            rate => Err(damaged(format!(
                "its sample rate is {rate} Hz, not from {MIN_RATE} to {MAX_RATE}"
            ))),
        }
    }

    fn next_packet(&mut self) -> Result<Option<Packet>> {
        loop {
            match self.reader.next_packet() {
                Ok(Some(packet)) if packet.track_id != self.track => {}
                Err(Failure::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => {
                    return Ok(None);
                }
                next => return next.map_err(refusal),
            }
        }
    }

    fn check_length(&self, frames: u64, channels: usize) -> Result<()> {
        // Encoders pad a little, which must not count against a recording of just the greatest
        // length.
        if frames > (MAX_SECONDS + 1) * u64::from(self.rate)
            || frames * channels as u64 > MAX_SAMPLES
        {
            let message = format!(
                "audio may last {MAX_SECONDS} seconds, with {MAX_SAMPLES} samples over all channels"
            );
            return Err(Error::too_large(message));
        }
        Ok(())
    }
}

fn source(file: &[u8], format: Format) -> Result<Box<dyn MediaSource + '_>> {
    Ok(match format {
        Format::Wav => {
            let wav::Mended { header, samples } = wav::mend(file)?;
            Box::new(ReadOnlySource::new(Cursor::new(header).chain(samples)))
        }
        Format::Mp3 => {
            let audio = without_tags(file);
            // A tag may also stand before FLAC, which the decoder then finds by itself.
            Box::new(Cursor::new(&audio[first_mp3_frame(audio).unwrap_or(0)..]))
        }
        _ => Box::new(Cursor::new(file)),
    })
}

/// Passes over ID3v2 tags, whose cover pictures can look like audio frames.
fn without_tags(mut file: &[u8]) -> &[u8] {
    while let [b'I', b'D', b'3', _, _, _, a, b, c, d, rest @ ..] = file {
        let length = [a, b, c, d]
            .into_iter()
            .fold(0, |length, digit| length << 7 | usize::from(digit & 0x7f));
        file = rest.get(length..).unwrap_or_default();
    }
    file
}

fn refusal(failure: Failure) -> Error {
    match failure {
        Failure::Unsupported(_) => unsupported(&failure.to_string()),
        Failure::ResetRequired => unsupported("chained streams are not supported"),
        Failure::IoError(_) => damaged("it is cut short"),
        _ => damaged(failure),
    }
}

fn unsupported(problem: &str) -> Error {
    Error::unsupported(format!("{problem}; this collection takes {TAKES}"))
}
