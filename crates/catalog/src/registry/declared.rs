//! A Runner, held against the skills, tools, runbook and sandbox that it names.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use runbooks_record::document::{self, Node, Reader};
use runbooks_record::runner::{
    ReviewStatus, Runner, SandboxProfile, Skill, content_digest, scope_of,
};
use runbooks_record::tools::PROPOSE;
use runbooks_record::{Capability, Digest, Problem, Risk};
use serde_json::json;

use super::item::{highest, risk_of};
use super::{Content, Item, Kind, Registry, Sound, steps};
use crate::registry::{Declared, UNDEFINED_SANDBOX, UNDEFINED_TOOL};
use crate::{Entry, Stamps, files, reviews};

pub(super) fn examine(registry: &mut Registry<'_>, item: &mut Item) -> Result<(), Problem> {
    let mut remarks = Vec::new();
    Arc::make_mut(&mut item.stamps).add_all(item.place.join(reviews::FOLDER));
    let signed = reviews::read(&item.place)?.into_iter().map(|(_, review)| review).collect();
    let checked = document::read_commented(&item.read()?, |reader, root| {
        remarks = Runner::screen(root);
        let runner = Runner::read(reader, root, &item.name)?;
        let command = item.review_command();
        let (stamps, needs, warnings) = (Arc::make_mut(&mut item.stamps), Vec::new(), Vec::new());
        let mut search =
            Search { registry, reader, root, runner: &runner, needs, warnings, stamps };
        let sound = search.everything(&command, signed);
        item.needs = search.needs;
        let hash = sound.as_ref().map(|sound| sound.hash);
        let writes = sound.as_ref().is_some_and(|sound| {
            matches!(&sound.content, Content::Runner(declared) if declared.risk() > Risk::ReadOnly)
        });
        let declaration = item.declaration.insert(runner.declaration());
        remarks.extend(declaration.governance.judge(root, hash, writes, &command));
        sound
    });
    item.conclude(checked, remarks);
    Ok(())
}

/// Looks for what a Runner names.
struct Search<'a, 'c> {
    registry: &'a mut Registry<'c>,
    reader: &'a mut Reader,
    root: &'a Node,
    runner: &'a Runner,
    needs: Vec<Rc<Item>>,
    warnings: Vec<String>,
    stamps: &'a mut Stamps,
}

impl<'a> Search<'a, '_> {
    fn everything(
        &mut self,
        review_command: &str,
        reviews: Vec<runbooks_record::Review>,
    ) -> Option<Sound> {
        let runner = self.runner;
        let skills = runner.skills.iter().filter_map(|name| self.skill(name)).collect();
        let tools = runner.allowed_tools.iter();
        let risks = tools.filter_map(|tool| Some((tool.clone(), self.tool(tool)?))).collect();
        let sandbox = self.sandbox();
        self.workspace();
        self.check_writes(&risks, review_command);
        let entry = self.runbook(highest(runner, &risks)).filter(|_| !self.reader.has_errors())?;

        let parts: BTreeMap<_, _> =
            self.needs.iter().map(|need| (need.to_string(), need.hash())).collect();
        let hash = Digest::of_json(&json!({
            "format": 1,
            "runner": content_digest(self.root),
            "runbook": runner.runbook.as_ref().map(|_| entry.record.hash()),
            "parts": parts,
        }));
        let systems = self.needs.iter().filter_map(|need| need.system().cloned());
        let (runner, systems) = (runner.clone(), systems.collect());
        let description = runner.description.clone();
        let warnings = std::mem::take(&mut self.warnings);
        let declared =
            Declared { runner, entry, risks, sandbox, warnings, skills, systems, reviews };
        Some(Sound { hash, description, content: Content::Runner(Box::new(declared)) })
    }

    /// The item of the list at `key` that reads `text`.
    fn written(&self, key: &str, text: &str) -> &'a Node {
        let list = self.root.at(key);
        let document::Content::List(items) = &list.content else { return list };
        items.iter().find(|item| item.text() == Some(text)).unwrap_or(list)
    }

    /// The item, if it is defined. One that is not valid is an error at `node`.
    fn need(&mut self, kind: Kind, name: &str, node: &Node) -> Option<Rc<Item>> {
        let Some(item) = self.registry.defined(kind, name) else {
            self.stamps.add(kind.place(&self.registry.root, name));
            return None;
        };
        if !self.needs.iter().any(|known| Rc::ptr_eq(known, &item)) {
            if let Some(fault) = item.fault() {
                let (message, fix) =
                    (format!("{item} is not valid"), format!("mend {}", fault.message));
                self.reader.error("invalid-part", node, message, fix);
            }
            self.stamps.include(item.stamps.clone());
            self.needs.push(item.clone());
        }
        Some(item)
    }

    fn skill(&mut self, name: &str) -> Option<Skill> {
        let node = self.written("skills", name);
        let Some(item) = self.need(Kind::Skill, name, node) else {
            let fix = format!("write skills/{name}/SKILL.md, or remove it from `skills`");
            let fix = self.registry.meant(Kind::Skill, name, fix);
            self.reader.error("unknown-skill", node, format!("there is no skill `{name}`"), fix);
            return None;
        };
        let Content::Guide(guide, files) = &item.sound.as_ref()?.content else { return None };
        Some(Skill {
            name: name.into(),
            description: guide.description.clone(),
            files: files.clone(),
        })
    }

    /// The risk that its definition gives it.
    fn tool(&mut self, tool: &Capability) -> Option<Risk> {
        let ((name, scope), node) = (scope_of(tool)?, self.written("allowedTools", tool.as_str()));
        let fix = match self.need(Kind::Tool, name, node) {
            None => {
                let fix = format!("write tools/{name}.json, with a scope `{scope}`");
                self.registry.meant(Kind::Tool, name, fix)
            }
            Some(item) => {
                let system = item.system()?;
                if let Some(defined) = system.scopes.get(scope) {
                    return Some(defined.risk);
                }
                let meant = self.reader.suggest(scope, system.scopes.keys().map(String::as_str));
                meant.unwrap_or_else(|| format!("add a scope `{scope}` to tools/{name}.json"))
            }
        };
        let message = format!("`{tool}` is not defined here, so this Runner cannot run");
        self.reader.warning(UNDEFINED_TOOL, node, message, fix);
        None
    }

    /// It is a `git` system, and the only one that may be proposed to.
    fn workspace(&mut self) {
        let (workspace, node) = (
            self.runner.workspace.as_ref().map(|it| &it.system),
            self.root.at("workspace").at("system"),
        );
        if let Some(name) = workspace {
            let fix = format!(
                r#"write tools/{name}.json, with `"git": {{"repository": URL}}` and a scope"#
            );
            match self.need(Kind::Tool, name, node).as_deref().map(Item::system) {
                None => self.reader.warning(
                    UNDEFINED_TOOL,
                    node,
                    format!("`{name}` is not defined here, so this Runner cannot run"),
                    self.registry.meant(Kind::Tool, name, fix),
                ),
                Some(Some(system)) if system.git().is_none() || system.scopes.is_empty() => {
                    self.reader.error(
                        "invalid-value",
                        node,
                        format!("`{name}` is not a `git` system with a scope"),
                        fix,
                    )
                }
                Some(_) => {}
            }
        }
        for tool in &self.runner.allowed_tools {
            let Some((name, scope)) =
                scope_of(tool).filter(|(name, _)| workspace.is_none_or(|it| it != name))
            else {
                continue;
            };
            let mut systems = self
                .needs
                .iter()
                .filter_map(|need| need.system())
                .filter(|it| it.name == name && it.git().is_some());
            if systems.any(|system| system.scope_of(PROPOSE).is_some_and(|(it, _)| it == scope))
                && (self.root.get("workspace").is_none() || workspace.is_some())
            {
                let message = format!(
                    "`{tool}` proposes a workspace's changes, and this Runner has no workspace of `{name}`"
                );
                let fix = format!(r#"write `"workspace": {{"system": "{name}"}}`"#);
                self.reader.error(
                    "beyond-bounds",
                    self.written("allowedTools", tool.as_str()),
                    message,
                    fix,
                );
            }
        }
    }

    fn sandbox(&mut self) -> Option<SandboxProfile> {
        let (name, node) = (self.runner.sandbox_profile.as_str(), self.root.at("sandboxProfile"));
        if name.is_empty() {
            return None;
        }
        // A file under the built-in name is an error, so that nobody believes it to be in force.
        match self.need(Kind::Sandbox, name, node) {
            Some(item) => match &item.sound.as_ref()?.content {
                Content::Sandbox(profile) => Some(profile.clone()),
                _ => None,
            },
            None if name == SandboxProfile::BUILT_IN => Some(SandboxProfile::built_in()),
            None => {
                let fix =
                    format!("write sandboxes/{name}.json, or use `{}`", SandboxProfile::BUILT_IN);
                let fix = self.registry.meant(Kind::Sandbox, name, fix);
                let message =
                    format!("the sandbox `{name}` is not defined here, so this Runner cannot run");
                self.reader.warning(UNDEFINED_SANDBOX, node, message, fix);
                None
            }
        }
    }

    fn check_writes(&mut self, risks: &BTreeMap<Capability, Risk>, review_command: &str) {
        let writes = |tool: &&Capability| risk_of(tool, risks) > Risk::ReadOnly;
        if let Some(tool) = self.runner.allowed_tools.iter().find(writes)
            && self.runner.security_review.status != ReviewStatus::Passed
        {
            self.reader.warning(
                "unreviewed-write",
                self.written("allowedTools", tool.as_str()),
                format!("`{tool}` writes, and this Runner has no `passed` security review"),
                format!("have a reviewer run `{review_command}`"),
            );
        }
    }

    fn runbook(&mut self, risk: Risk) -> Option<Entry> {
        let (runner, place) = (self.runner, self.root.at("runbook"));
        let found = match &runner.runbook {
            Some(pin) => {
                let pinned = self.registry.pinned(pin);
                self.stamps.include(pinned.stamps.clone());
                self.warnings.clone_from(&pinned.warnings);
                pinned.entry.clone()
            }
            None if self.reader.has_errors() => return None,
            None => {
                runner.check_task(self.reader, self.root);
                let derived = files::json(&runner.derived_runbook(risk));
                let checked =
                    self.registry.client.read(&derived, None, &runbooks_record::nothing_beside);
                checked.and_then(|checked| checked.valid("the derived runbook"))
            }
        };
        let entry = found
            .map_err(|why| self.reader.error(why.code.word(), place, why.message, why.fix))
            .ok()?;
        if runner.runbook.is_some() {
            runner.check_runbook(self.reader, self.root, &entry.record);
            let place = place.at("ref");
            for (_, step) in entry.record.all_steps() {
                steps::check(self.registry, self.reader, step, place);
            }
        }
        Some(entry)
    }
}
