use super::*;
use crate::space::keypoints::View;

fn mottled() -> Picture {
    let mut rng = fastrand::Rng::with_seed(1);
    let rgb = (0..24 * 16).map(|_| [rng.u8(..); 3]).collect();
    Picture { width: 24, height: 16, rgb, alpha: None }.resized(129, 97)
}

fn packed(descriptor: Result<Descriptor>) -> Vec<u32> {
    KeypointsSettings {}.build().unwrap().pack(descriptor.unwrap()).unwrap()
}

#[test]
fn a_mirror_negates_the_odd_half_of_each_code() {
    let picture = mottled();
    let mut mirrored = picture.clone();
    mirrored.rgb.chunks_mut(picture.width).for_each(<[_]>::reverse);
    let [own, other] =
        [picture, mirrored].map(|picture| packed(KeypointExtractor.describe(&picture)));

    let others = View::packed(&other).codes;
    let has_twin = |feature: &Feature| {
        others.iter().any(|&code| feature.weights.distance(feature.code.mirrored(), code) <= 6)
    };
    let twins = View::packed(&own).features().filter(has_twin).count();
    assert!(twins > STORED_FEATURES * 2 / 3, "{twins}");
}

#[test]
fn damaged_words_are_refused_or_give_a_distance() {
    let space = KeypointsSettings {}.build().unwrap();
    let picture = mottled();
    let forms = [KeypointExtractor.describe(&picture), KeypointExtractor.describe_query(&picture)];
    let forms = forms.map(packed);
    let mut rng = fastrand::Rng::with_seed(1);
    let mut compared = 0;
    for trial in 0..200 {
        let sound = &forms[trial % 2];
        let mut words = sound.clone();
        // Half of the damage is to the header, where it changes most.
        let reach = if rng.bool() { 3 } else { words.len() };
        for _ in 0..=reach / 40 {
            words[rng.usize(..reach)] ^= 1 << rng.u32(..32);
        }
        if space.unpack(&words).is_some() {
            assert!((0.0..=1.0).contains(&space.distance(&words, &forms[0])));
            assert!((0.0..=1.0).contains(&space.distance(&forms[0], &words)));
            compared += 1;
        }
        assert!(space.unpack(&sound[..rng.usize(..2 * STORED_FEATURES)]).is_none());
    }
    assert!((50..200).contains(&compared), "{compared}");
}
