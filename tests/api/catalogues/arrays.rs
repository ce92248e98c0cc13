//! `import` of NumPy arrays.

use half::f16;
use serde_json::{Value, json};

use crate::cli::desk::{Desk, counts};

const IMPORT: &str = r#"import c v.npy --settings {"space":{"kind":"lp","dims":3}}"#;
const NUMBERS: [f32; 6] = [1.0, -2.5, 0.125, 4.0, 1024.0, 0.0];

fn npy(kind: &str, by_columns: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if by_columns { "True" } else { "False" };
    let header = format!("{{'descr': '{kind}', 'fortran_order': {order}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

fn floats(shape: &str, numbers: &[f32]) -> Vec<u8> {
    npy(
        "<f4",
        false,
        shape,
        &Vec::from_iter(numbers.iter().flat_map(|number| number.to_le_bytes())),
    )
}

async fn vector(desk: &Desk, id: &str) -> Value {
    desk.server.get(&format!("c/items/{id}")).await.expect(200)["vector"].clone()
}

#[tokio::test]
async fn every_width_and_order_of_floats_gives_the_same_vectors() {
    let desk = Desk::new(&[]);
    let by_columns = [0, 3, 1, 4, 2, 5].map(|index| NUMBERS[index].to_le_bytes());
    let halves = NUMBERS.map(|number| f16::from_f32(number).to_le_bytes());
    let doubles = NUMBERS.map(|number| f64::from(number).to_be_bytes());
    for file in [
        floats("(2, 3)", &NUMBERS),
        npy("<f4", true, "(2, 3)", &by_columns.concat()),
        npy("<f2", false, "(2, 3)", &halves.concat()),
        npy(">f8", false, "(2, 3)", &doubles.concat()),
    ] {
        desk.write("v.npy", file);
        assert_eq!(counts(desk.json(IMPORT)), [2, 0, 0, 0]);
        assert_eq!(vector(&desk, "0").await, json!(NUMBERS[..3]));
        assert_eq!(vector(&desk, "1").await, json!(NUMBERS[3..]));
        desk.run("collections drop c").ok();
    }
}

#[tokio::test]
async fn ids_come_from_lines_or_an_array_and_must_fit_the_rows() {
    let desk = Desk::new(&[]);
    desk.write("v.npy", floats("(2, 3)", &NUMBERS));
    let import = |ids: &[u8]| {
        desk.write("ids", ids);
        desk.run(&format!("{IMPORT} --ids ids"))
    };
    import(b"a\n").failed("has 1 id, but the array has 2 rows");
    import(b"a\na\n").failed("twice");
    import("\u{feff}007\r\nb c\r\n\r\n".as_bytes()).ok();
    import(&npy("<i8", false, "(2,)", &[40i64, 50].map(i64::to_le_bytes).concat())).ok();
    import(&npy("<U1", false, "(2,)", &['é', 'z'].map(|id| u32::from(id).to_le_bytes()).concat()))
        .ok();
    assert_eq!(desk.ids().await, ["007", "40", "50", "b c", "z", "é"]);
    assert_eq!(vector(&desk, "50").await, json!(NUMBERS[3..]));
}

#[test]
fn a_wrong_array_is_refused_and_a_bad_row_is_named() {
    let desk = Desk::new(&[]);
    for (file, cause) in [
        (floats("(2, 3)", &NUMBERS)[..30].to_vec(), "cannot read v.npy"),
        (floats("(1000000000000, 3)", &NUMBERS), "too short"),
        (floats("(6,)", &NUMBERS), "shape"),
        (floats("(3, 2)", &NUMBERS), "vectors of 3 numbers"),
        (npy("<i4", false, "(1, 3)", &[0; 12]), "floats"),
        (npy("|O", false, "(1, 3)", &[0; 24]), "floats"),
    ] {
        desk.write("v.npy", file);
        desk.run(IMPORT).failed(cause);
    }
    let mut numbers = vec![1.0; 3 * 10_005];
    numbers[3 * 10_002] = f32::NAN;
    desk.write("v.npy", floats("(10005, 3)", &numbers));
    desk.run("import new v.npy").failed(r#""dims": 3"#);
    assert!(desk.run(IMPORT).failed("row 10002 (10002)").contains("Stored 10004 items"));
}
