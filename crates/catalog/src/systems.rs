//! The `tools` folder of a source tree.

use std::path::Path;

use runbooks_record::Problem;
use runbooks_record::tools::System;

use crate::kind::Kind;
use crate::registry::{Content, Registry};
use crate::source::Source;
use crate::{Client, Stamps, files};

/// Each `tools/<system>.json` under `root` in order of name, or the first error.
pub fn load(root: &Path) -> Result<Vec<System>, Problem> {
    let load = |name: &String| match read(root, name, &mut Stamps::begin())? {
        system if system.runbooks().is_none() => Ok(system),
        unfound => {
            let mut client = Client::for_author(Some(&Source::open(root)?));
            let item = Registry::new(root, &mut client).item(Kind::Tool, name);
            match (item.fault(), item.sound.as_ref().map(|sound| &sound.content)) {
                (Some(fault), _) => Err(fault),
                (None, Some(Content::System(system, _))) => Ok(System::clone(system)),
                (None, _) => Ok(unfound),
            }
        }
    };
    Kind::Tool.names(root)?.iter().map(load).collect()
}

pub fn read(root: &Path, name: &str, stamps: &mut Stamps) -> Result<System, Problem> {
    let file = Kind::Tool.file(root, name);
    stamps.add(file.clone());
    System::read(&files::read(&file)?, name).valid(&file.to_string_lossy())
}
