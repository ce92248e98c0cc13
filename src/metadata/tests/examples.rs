//! Cases that random documents do not reach, and the wording of refusals.

use super::{Rows, parsed};
use crate::error::Kind;
use crate::metadata::{
    Cache, Columns, Fields, Filter, MergePatch, Metadata, Path, whole_numbers_as_integers,
};

/// The positions of those `values` that pass `condition`.
fn passing(values: &[&str], condition: &str) -> Vec<usize> {
    let rows = Rows::new(values.iter().map(|value| format!(r#"{{"x":{value}}}"#)));
    rows.select(&Columns::new(&Cache::new(1 << 20)), &format!(r#"{{"x":{condition}}}"#))
}

/// Checks that each of `values` is less than the next.
fn assert_ascending(values: &[&str]) {
    let reversed: Vec<&str> = values.iter().rev().copied().collect();
    for (position, value) in reversed.iter().enumerate() {
        assert_eq!(passing(&reversed, value), [position], "{value}");
        let greater = passing(&reversed, &format!(r#"{{"$gt":{value}}}"#));
        assert_eq!(greater, Vec::from_iter(0..position), "{value}");
    }
}

#[test]
fn numbers_compare_by_every_digit() {
    assert_ascending(&[
        "-2e300",
        "-9e299",
        "-1e-400",
        "0",
        "9e-500",
        "1e-400",
        "0.1",
        "0.10000000000000000000001",
        "9007199254740992",
        "9007199254740993",
        "12345678901234567890123",
        "12345678901234567890124",
        "9e299",
        "2e300",
    ]);
    assert_eq!(passing(&["1", "1.0", "1e0", "10E-1", "0.01e+2", "\"1\""], "1.00"), [0, 1, 2, 3, 4]);
}

#[test]
fn times_compare_as_instants() {
    assert_ascending(&[
        r#""0000-01-01T00:00:00+23:59""#,
        r#""2016-12-31T23:59:59.9Z""#,
        r#""2016-12-31T23:59:60Z""#,
        r#""2016-12-31T19:00:00-05:00""#,
        r#""2024-05-02T09:00:00+09:00""#,
        r#""2024-05-02T00:00:00.0000000001Z""#,
        r#""2024-05-02 00:00:00.5+00:00""#,
        r#""2024-05-01T23:30:00-05:00""#,
        r#""9999-12-31T23:59:59-23:59""#,
    ]);
}

#[test]
fn contains_ignores_case_in_any_script() {
    let values = [r#""Hauptstraße""#, r#""ΟΔΟΣΤΡΩΜΑ""#, r#"["x","Москва"]"#, "12"];
    for (part, expected) in [("STRASSE", 0), ("οδος", 1), ("мОСК", 2)] {
        assert_eq!(passing(&values, &format!(r#"{{"$contains":"{part}"}}"#)), [expected]);
    }
}

#[test]
fn an_id_is_text_and_never_a_member() {
    assert!(parsed(r#"{"$id":{"$in":[12,3.0]}}"#).matches("3", "{}"));
    assert!(parsed(r#"{"$id":12345678901234567890123}"#).matches("12345678901234567890123", "{}"));
    assert!(!parsed(r#"{"$id":"a"}"#).matches("b", r#"{"$id":"a"}"#));
    assert!(!parsed(r#"{"$id":"2024-05-02T00:00:00Z"}"#).matches("2024-05-02T00:00:00.0Z", "{}"));
    let fields = Fields::parse(&["$id".into()]).unwrap();
    assert_eq!(fields.project(r#"{"$id":{"a":1}}"#), "{}");
    assert!(!fields.covers(&Path::parse("$id.a").unwrap()));
}

#[test]
fn mistakes_are_refused_with_their_place_and_a_remedy() {
    for (filter, field, remedy) in [
        (r#"{"year":{"gte":2021}}"#, "filter.year.gte", "$gte"),
        (r#"{"$not":{"year":{"GTE":2021,"format":"y"}}}"#, "filter.$not.year.GTE", "$gte"),
        (r#"{"year":{"$not":{">=":2021}}}"#, "filter.year.$not.>=", "$gte"),
        (r#"{"year":{"$gt":1,"lt":5}}"#, "filter.year.lt", "$lt"),
        (r#"{"tag":{"in":["a"]}}"#, "filter.tag.in", "$in"),
        (r#"{"size":{"width":{"$lt":5}}}"#, "filter.size.width.$lt", "\"size.width\""),
        (r#"{"OR":[{"a":1},{"a":2}]}"#, "filter.OR", "$or"),
        (r#"{"a":{"$regex":"x"}}"#, "filter.a.$regex", "$contains"),
        (r#"{"a":{"$prefix":1}}"#, "filter.a.$prefix", "string"),
        (r#"{"a":{"$gt":null}}"#, "filter.a.$gt", "number or a string"),
        (r#"{"$id":["a"]}"#, "filter.$id", "$in"),
        (r#"{"$id":{"$gt":5}}"#, "filter.$id.$gt", "string"),
        (r#"{"$or":[]}"#, "filter.$or", "at least one"),
        (r#"{"a..b":1}"#, "filter.a..b", "empty"),
        ("[]", "filter", "object"),
        ("{", "filter", "EOF"),
    ] {
        let error = Filter::parse(filter).unwrap_err();
        assert_eq!((error.code, error.field.as_deref()), ("invalid_filter", Some(field)));
        assert!(error.message.contains(remedy), "{filter}: {error}");
    }
}

#[test]
fn objects_can_still_be_compared() {
    assert_eq!(passing(&[r#"{"gte":2021}"#, "2021"], r#"{"$eq":{"gte":2021}}"#), [0]);
    assert_eq!(passing(&[r#"{"cm":7.62,"in":3}"#, "3"], r#"{"in":3,"cm":7.62}"#), [0]);
}

#[test]
fn limits_are_exact() {
    let nested = |name: &str, levels: usize| {
        format!(r#"{}{{"a":1}}{}"#, format!(r#"{{"{name}":"#).repeat(levels), "}".repeat(levels))
    };
    let conditions = |count| format!(r#"{{"$or":[{}]}}"#, vec![r#"{"a":1}"#; count].join(","));
    let long = |bytes: usize| format!(r#"{{"a":"{}"}}"#, "x".repeat(bytes - 8));
    for (within, past) in [
        (nested("$not", 16), nested("$not", 17)),
        (conditions(256), conditions(257)),
        (long(256 << 10), long((256 << 10) + 1)),
    ] {
        assert!(Filter::parse(&within).is_ok());
        assert_eq!(Filter::parse(&past).unwrap_err().kind, Kind::TooLarge);
    }
    for (within, past) in [(nested("a", 31), nested("a", 32)), (long(65_536), long(65_537))] {
        assert!(Metadata::parse(&within).is_ok());
        assert_eq!(Metadata::parse(&past).unwrap_err().kind, Kind::TooLarge);
    }
    let grown = MergePatch::parse(r#"{"b":1}"#).unwrap().apply(&long(65_536));
    assert_eq!(grown.unwrap_err().kind, Kind::TooLarge);
}

#[test]
fn metadata_is_one_valid_object_on_one_line() {
    let saved = Metadata::parse("\u{feff}{\r\n \"a\": 1.50\r\n}\r\n").unwrap();
    assert_eq!(saved.into_text(), r#"{ "a": 1.50}"#);
    for text in ["[]", "null", "{} {}", r#"{"a":"\ud800"}"#, r#"{"a":1e999}"#] {
        assert_eq!(Metadata::parse(text).unwrap_err().code, "invalid_metadata", "{text}");
    }
}

#[test]
fn a_patch_keeps_the_text_and_order_of_the_rest() {
    let current =
        r#"{"sku": 12345678901234567890123, "price": 19.90, "o": {"z": 1e2, "\u0061": 2}}"#;
    let patched = |patch| MergePatch::parse(patch).unwrap().apply(current).unwrap();
    assert_eq!(patched("{}"), current);
    assert_eq!(patched(r#"{"price":20.00}"#), current.replace("19.90", "20.00"));
    assert_eq!(
        patched(r#"{"o":{"a":null},"new":{"y":[1.0,null],"x":null}}"#),
        r#"{"sku": 12345678901234567890123, "price": 19.90, "o": {"z": 1e2},"new":{"y":[1.0,null]}}"#
    );
    assert_eq!(patched("null"), "{}");
}

#[test]
fn a_projection_leaves_no_trace_of_the_rest() {
    let fields = Fields::parse(&["title".into(), "offers.price".into()]).unwrap();
    for (metadata, shown) in [
        (r#"{"title":"old","cost":1,"titl\u0065":"new"}"#, r#"{"titl\u0065":"new"}"#),
        (
            r#"{"offers":[{"cost":1},"x",{"price":2.50,"cost":2}]}"#,
            r#"{"offers":[{"price":2.50}]}"#,
        ),
        (r#"{"offers":{"price":1},"offers":"secret"}"#, "{}"),
        (r#"{"offers.price":1,"titles":2,"other":{"title":3}}"#, "{}"),
    ] {
        assert_eq!(fields.project(metadata), shown);
    }
    assert!(Fields::parse(&["title".into(), "*".into()]).unwrap().is_all());
}

#[test]
fn whole_numbers_are_respelled_outside_the_users_own_data() {
    let sent = r#"{"k": 2.0, "a":[-1e3,2.5,"2.0",1e300,0.0], "q":{"filter":{"x":2.0},"k":150e-1}}"#;
    let read = r#"{"k": 2, "a":[-1000,2.5,"2.0",1e300,0], "q":{"filter":{"x":2.0},"k":15}}"#;
    assert_eq!(whole_numbers_as_integers(sent).as_deref(), Some(read));
    assert_eq!(whole_numbers_as_integers(read), None);
    assert_eq!(whole_numbers_as_integers(r#"{"k":2.0"#), None);
}
