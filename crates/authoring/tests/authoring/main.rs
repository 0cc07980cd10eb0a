//! The integration tests of authoring.

mod import;
mod places;
