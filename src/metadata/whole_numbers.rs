//! Lets `2.0` stand where an integer is expected, since many clients write every number that way.

use super::json::{self, Json, Type};
use super::value::Decimal;

/// Members whose content is the user's own, and is kept as it was written.
const KEPT: [&str; 3] = ["metadata", "filter", "against"];

/// The same JSON with each number such as `2.0` or `1e3` respelled as an integer. `None` if there
/// is no such number, or the text is not JSON.
pub fn whole_numbers_as_integers(json: &str) -> Option<String> {
    json::depth(json).ok()?;
    let mut respelled = String::new();
    let mut copied = 0;
    each_number(Json::new(json), &mut |number| {
        let integer = Decimal::parse(number.text()).as_integer();
        if let Some(integer) = integer.filter(|_| number.text().contains(['.', 'e', 'E'])) {
            let start = number.offset_in(json);
            respelled.push_str(&json[copied..start]);
            respelled.push_str(&integer.to_string());
            copied = start + number.text().len();
        }
    });
    (copied > 0).then(|| respelled + &json[copied..])
}

fn each_number<'a>(value: Json<'a>, visit: &mut impl FnMut(Json<'a>)) {
    if value.kind() == Type::Number {
        visit(value);
    }
    for element in value.elements() {
        each_number(element, visit);
    }
    for member in value.members().filter(|member| !KEPT.iter().any(|name| member.name.is(name))) {
        each_number(member.value, visit);
    }
}
