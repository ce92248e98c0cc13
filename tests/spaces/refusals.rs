//! Bad settings and descriptors.

use lookalike::error::Kind;
use serde_json::{Value, json};

use crate::random::collections;
use crate::{pack, settings, space};

#[test]
fn bad_settings_are_named() {
    let qfd = |matrix: Value| json!({"kind": "qfd", "dims": 2, "matrix": matrix});
    for (json, field) in [
        (json!({"kind": "lp", "dims": 0}), "dims"),
        (json!({"kind": "lp", "dims": 2, "p": 0.5}), "p"),
        (json!({"kind": "cosine", "dims": 65_537}), "dims"),
        (qfd(json!([[1, 0]])), "matrix"),
        (qfd(json!([[1, 0], [0]])), "matrix[1]"),
        (qfd(json!([[1, 0], [0, 1e300]])), "matrix[1][1]"),
        (qfd(json!([[1, 1], [0, 1]])), "matrix[1][0]"),
        (qfd(json!([[1, 1.0001], [1.0001, 1]])), "matrix"),
        (qfd(json!([[0, 1], [1, 0]])), "matrix"),
        (qfd(json!([[1, 0], [0, -1e-3]])), "matrix"),
        (json!({"kind": "emd", "dims": 2, "scales": [1]}), "scales"),
        (json!({"kind": "lcss", "epsilon": -1}), "epsilon"),
    ] {
        let error = settings(&json).build().err().unwrap_or_else(|| panic!("{json} was accepted"));
        assert_eq!(
            (error.code, error.field.as_deref()),
            ("invalid_settings", Some(field)),
            "{json}"
        );
    }
}

#[test]
fn bad_descriptors_are_named() {
    let (cosine, dtw) = (json!({"kind": "cosine", "dims": 2}), json!({"kind": "dtw"}));
    let (jaccard, tree_edit) = (json!({"kind": "jaccard"}), json!({"kind": "tree_edit"}));
    let leaf = json!({"label": ""});
    let chain = (0..60).fold(leaf.clone(), |child, _| json!({"label": "", "children": [child]}));
    for (settings, descriptor, code, field) in [
        (&cosine, json!({"vector": [1]}), "invalid_vector", "vector"),
        (&cosine, json!({"vector": [0, -0.0]}), "invalid_vector", "vector"),
        (&cosine, json!({"vector": [1, 1e39]}), "invalid_vector", "vector[1]"),
        (&cosine, json!({"text": "a"}), "wrong_descriptor", "text"),
        (&dtw, json!({"series": []}), "invalid_series", "series"),
        (&dtw, json!({"series": [[]]}), "invalid_series", "series"),
        (&dtw, json!({"series": [[1, 2], [3]]}), "invalid_series", "series[1]"),
        (&dtw, json!({"series": [[1, 1e39]]}), "invalid_series", "series[0][1]"),
        (&dtw, json!({"series": vec![0; 16_385]}), "too_large", "series"),
        (&dtw, json!({"series": [vec![0; 257]]}), "too_large", "series[0]"),
        (&json!({"kind": "edit"}), json!({"text": "猫".repeat(65_537)}), "too_large", "text"),
        (&jaccard, json!({"set": []}), "invalid_set", "set"),
        (&jaccard, json!({"set": vec![""; 65_537]}), "too_large", "set"),
        (&jaccard, json!({"set": ["a".repeat((1 << 20) + 1)]}), "too_large", "set"),
        (
            &tree_edit,
            json!({"tree": {"label": "", "children": vec![leaf; 512]}}),
            "too_large",
            "tree",
        ),
        (&tree_edit, json!({"tree": chain}), "too_large", "tree"),
    ] {
        let error = pack(&*space(settings), &descriptor).unwrap_err();
        assert_eq!((error.code, error.field.as_deref()), (code, Some(field)), "{error}");
        assert_eq!(error.kind, if code == "too_large" { Kind::TooLarge } else { Kind::Invalid });
    }
}

#[test]
fn series_of_different_widths_are_refused_yet_have_a_distance() {
    for (kind, distance) in [("dtw", 4.0), ("lcss", 1.0)] {
        let space = space(&json!({"kind": kind}));
        let [plain, narrow, wide] = [json!([3]), json!([[3]]), json!([[3, 4]])]
            .map(|series| pack(&*space, &json!({"series": series})).unwrap());
        assert!(space.check_comparable(&plain, &narrow).is_ok());
        assert_eq!(space.check_comparable(&plain, &wide).unwrap_err().code, "invalid_series");
        assert_eq!([space.distance(&plain, &wide), space.distance(&wide, &plain)], [distance; 2]);
    }
}

#[test]
fn damaged_words_unpack_without_a_panic() {
    let mut rng = fastrand::Rng::with_seed(0);
    for collection in collections(8) {
        for words in &collection.words {
            for place in 0..words.len() {
                let mut changed = words.clone();
                changed[place] = rng.u32(..) >> rng.u32(..32);
                for damaged in [&changed[..], &words[..place]] {
                    let repacked = collection
                        .space
                        .unpack(damaged)
                        .and_then(|found| collection.space.pack(found).ok());
                    assert!(repacked.is_none_or(|repacked| {
                        collection.space.distance(&repacked, words).is_finite()
                    }));
                }
            }
        }
    }
}

#[test]
fn a_switch_keeps_every_stored_descriptor_valid() {
    let shares = |from: (&str, usize), to: (&str, usize)| {
        let [from, to] =
            [from, to].map(|(kind, dims)| settings(&json!({"kind": kind, "dims": dims})));
        from.shares_descriptors_with(&to)
    };
    assert!(
        shares(("sqfd", 7), ("emd", 7))
            && shares(("hausdorff", 7), ("ptd", 7))
            && shares(("cosine", 7), ("lp", 7))
    );
    assert!(
        !shares(("lp", 7), ("cosine", 7))
            && !shares(("emd", 7), ("emd", 6))
            && !shares(("lp", 7), ("emd", 7))
    );
}
