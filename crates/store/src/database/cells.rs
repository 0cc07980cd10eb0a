//! The values that go into a statement, and come out of its rows.

use std::borrow::Cow;
use std::iter::Peekable;
use std::vec;

use jiff::Timestamp;
use runbooks_record::runner::TriggerKind;
use runbooks_record::{Digest, Money};
use runbooks_supervisor::State;
use runbooks_supervisor::report::Outcome;

use crate::Error;

pub(crate) enum Cell<'a> {
    Integer(Option<i64>),
    Text(Option<Cow<'a, str>>),
    Bytes(Option<Cow<'a, [u8]>>),
}

/// What `$1`, `$2` and so on stand for.
macro_rules! cells {
    ($($value:expr),* $(,)?) => { &[$($crate::database::Cell::from($value)),*] };
}

macro_rules! cell_from {
    ($($type:ty => $variant:ident($convert:expr)),* $(,)?) => {$(
        impl<'a> From<$type> for Cell<'a> {
            fn from(value: $type) -> Self {
                Some(value).into()
            }
        }

        impl<'a> From<Option<$type>> for Cell<'a> {
            fn from(value: Option<$type>) -> Self {
                Self::$variant(value.map($convert))
            }
        }
    )*};
}

cell_from! {
    i64 => Integer(|number| number),
    Timestamp => Integer(Timestamp::as_microsecond),
    &'a str => Text(storable),
    &'a String => Text(storable),
    String => Text(storable),
    &'a [u8] => Bytes(Cow::Borrowed),
}

/// PostgreSQL's text cannot hold a NUL.
fn storable<'a>(text: impl Into<Cow<'a, str>>) -> Cow<'a, str> {
    let text = text.into();
    if text.contains('\0') { text.replace('\0', "\u{FFFD}").into() } else { text }
}

pub(crate) type Row = Peekable<vec::IntoIter<Cell<'static>>>;

/// A value that is made of the next columns of a row.
pub(crate) trait Columns: Sized {
    fn take(row: &mut Row) -> Result<Self, Error>;
}

/// Reads a struct from columns in the order given, or a type from the text of one column.
macro_rules! columns {
    ($type:ident { $($field:ident),* }) => {
        columns!($type, |row| Ok($type { $($field: $crate::database::Columns::take(row)?),* }));
    };
    ($type:ty, |$row:ident| $take:expr) => {
        impl $crate::database::Columns for $type {
            fn take($row: &mut $crate::database::Row) -> Result<Self, $crate::Error> {
                $take
            }
        }
    };
    ($($type:ty),* as text) => {$(
        columns!($type, |row| {
            <String as $crate::database::Columns>::take(row)?.parse().map_err($crate::Error::journal)
        });
    )*};
}

macro_rules! one_cell {
    ($($type:ty: $variant:ident($convert:expr)),*) => {$(
        columns!($type, |row| match row.next() {
            Some(Cell::$variant(Some(value))) => Ok($convert(value)),
            _ => Err(Error::journal("a column does not hold what it should")),
        });
    )*};
}

one_cell! {
    i64: Integer(i64::from),
    u64: Integer(i64::unsigned_abs),
    Timestamp: Integer(|micros| Timestamp::from_microsecond(micros).unwrap_or(Timestamp::MAX)),
    String: Text(Cow::into_owned),
    Vec<u8>: Bytes(Cow::into_owned)
}

columns!(Digest, Outcome, State, TriggerKind as text);
columns!(Money, |row| u64::take(row).map(Money));

impl<T: Columns> Columns for Option<T> {
    fn take(row: &mut Row) -> Result<Self, Error> {
        let is_null = |cell: &Cell| {
            matches!(cell, Cell::Integer(None) | Cell::Text(None) | Cell::Bytes(None))
        };
        if row.next_if(is_null).is_some() { Ok(None) } else { T::take(row).map(Some) }
    }
}

impl<A: Columns, B: Columns> Columns for (A, B) {
    fn take(row: &mut Row) -> Result<Self, Error> {
        Ok((A::take(row)?, B::take(row)?))
    }
}

impl<A: Columns, B: Columns, C: Columns> Columns for (A, B, C) {
    fn take(row: &mut Row) -> Result<Self, Error> {
        Ok((A::take(row)?, B::take(row)?, C::take(row)?))
    }
}
