//! A system of runbooks, held against those runbooks.

use runbooks_record::document::{Node, Reader};
use runbooks_record::tools::{Callable, System, Upstream};

use super::Registry;
use crate::Stamps;

/// Gives each tool its runbook's hash and parameters. `root` is the system as it is written.
pub(super) fn find_runbooks(
    registry: &mut Registry<'_>,
    system: &mut System,
    reader: &mut Reader,
    root: &Node,
    stamps: &mut Stamps,
) {
    let Upstream::Runbooks(runbooks) = &mut system.upstream else { return };
    for (tool, callable) in runbooks {
        let pinned = registry.pinned(&callable.pin());
        stamps.include(pinned.stamps.clone());
        let record = match &pinned.entry {
            Ok(entry) => &entry.record,
            Err(why) => {
                reader.error(why.code.word(), root.at("runbooks").at(tool), &why.message, &why.fix);
                continue;
            }
        };
        *callable = Callable::found(record);
        let (risk, mut scopes) = (record.risk(), system.scopes.iter());
        if let Some((name, scope)) =
            scopes.find(|(_, scope)| scope.tools.contains(tool) && scope.risk < risk)
        {
            let message = format!(
                "{} is {risk}, and the scope `{name}` declares {}",
                callable.reference, scope.risk
            );
            let fix =
                format!("write `\"risk\": \"{risk}\"`, or move `{tool}` to a scope that has it");
            reader.error("risk-understated", root.at("scopes").at(name).at("risk"), message, fix);
        }
    }
}
