//! An index from elsewhere, in which one entry that cannot be read must not hide the others.

use std::fmt;

use runbooks_record::json::{self, Raw};
use serde::de::{DeserializeOwned, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Summary;
use crate::index::Listing;

#[derive(Deserialize)]
pub(crate) struct Received {
    pub(crate) records: Entries<Summary>,
    #[serde(default)]
    pub(crate) artifacts: Entries<Listing>,
}

pub(crate) struct Entries<T> {
    pub(crate) read: Vec<T>,
    /// Only counted, so that a list of rubbish takes no room.
    pub(crate) unread: usize,
}

impl<T> Default for Entries<T> {
    fn default() -> Self {
        Self { read: Vec::new(), unread: 0 }
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Entries<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de, T: DeserializeOwned> Visitor<'de> for Entries<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(entry) = list.next_element::<&Raw>()? {
            match json::read(entry.get().as_bytes()) {
                Ok(entry) => self.read.push(entry),
                Err(_) => self.unread += 1,
            }
        }
        Ok(self)
    }
}
