//! Amounts of money, in whatever currency the policy's prices are in.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::Number;

use crate::{Problem, text};

const PLACES: usize = 9;
const UNIT: u64 = 10_u64.pow(PLACES as u32);

/// In billionths, since one token may cost less than a millionth. JSON has it as a decimal number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Money(pub u64);

impl Money {
    pub fn plus(self, more: Self) -> Self {
        Self(self.0.saturating_add(more.0))
    }

    pub fn less(self, spent: Self) -> Self {
        Self(self.0.saturating_sub(spent.0))
    }

    /// For a graph, which needs no more digits than a float has.
    pub fn roughly(self) -> f64 {
        self.0 as f64 / UNIT as f64
    }

    fn decimal(self) -> String {
        let fraction = format!("{:0PLACES$}", self.0 % UNIT);
        format!("{}.{:0<2}", self.0 / UNIT, fraction.trim_end_matches('0'))
    }
}

impl FromStr for Money {
    type Err = Problem;

    fn from_str(typed: &str) -> Result<Self, Problem> {
        let (whole, fraction) = typed.split_once('.').unwrap_or((typed, ""));
        let digits = format!("{whole}{fraction:0<PLACES$}");
        let is_plain = !whole.is_empty()
            && fraction.len() <= PLACES
            && digits.bytes().all(|byte| byte.is_ascii_digit());
        digits.parse().ok().filter(|_| is_plain).map(Self).ok_or_else(|| {
            Problem::new(
                format!("`{}` is not an amount of money", text::excerpt(typed)),
                "write a number such as 2.50, with no currency and at most nine decimal places",
            )
        })
    }
}

/// Rounded up: to hundredths from 1 on, and to millionths below that.
impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let step = if self.0 >= UNIT { UNIT / 100 } else { UNIT / 1_000_000 };
        f.write_str(&Self(self.0.div_ceil(step).saturating_mul(step)).decimal())
    }
}

impl Serialize for Money {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.decimal().parse::<Number>().map_err(ser::Error::custom)?.serialize(to)
    }
}

impl<'de> Deserialize<'de> for Money {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Number::deserialize(from)?.to_string().parse().map_err(de::Error::custom)
    }
}

impl JsonSchema for Money {
    fn schema_name() -> Cow<'static, str> {
        "Money".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["number", "string"], "exclusiveMinimum": 0})
    }
}

#[test]
fn an_amount_is_stored_exactly_and_shown_rounded_up() {
    for (typed, json, shown) in [
        ("5", "5.00", "5.00"),
        ("12.341", "12.341", "12.35"),
        ("0.00000015", "0.00000015", "0.000001"),
    ] {
        let amount: Money = typed.parse().unwrap();
        assert_eq!(
            (&*serde_json::to_string(&amount).unwrap(), &*amount.to_string()),
            (json, shown)
        );
        assert_eq!(serde_json::from_str::<Money>(json).unwrap(), amount);
    }
    for typed in ["$5", "-1", "+1", "1e3", "1,5", ".", "0.0000000001", "99999999999"] {
        assert!(typed.parse::<Money>().is_err(), "{typed}");
    }
}
