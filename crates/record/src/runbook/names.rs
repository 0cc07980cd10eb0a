//! Which values a step reads, and what is known of each before a run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::{Action, Items, Kind, Name, Runbook, Step, Template, Value, ValueSpec};

/// What a `for_each` step gives, unless it has a capture of that name.
pub const SUCCEEDED: &str = "succeeded";
pub const FAILED: &str = "failed";

#[derive(Clone, Debug)]
pub struct Shape {
    pub kind: Kind,
    /// The author has said which texts it may be.
    pub is_constrained: bool,
    pub default: Option<Value>,
}

impl Shape {
    fn new(kind: Kind, is_constrained: bool) -> Self {
        Self { kind, is_constrained, default: None }
    }

    /// Whether another parser may be given it.
    pub(crate) fn is_safe_as_code(&self) -> bool {
        self.is_constrained || matches!(self.kind, Kind::Integer | Kind::Boolean)
    }
}

impl From<&ValueSpec> for Shape {
    fn from(spec: &ValueSpec) -> Self {
        Self {
            kind: spec.kind,
            is_constrained: spec.is_constrained(),
            default: spec.default.clone(),
        }
    }
}

impl Runbook {
    /// Absent for what the run itself gives, and for a name that does not exist.
    pub fn shape(&self, name: &Name) -> Option<Shape> {
        match name {
            Name::Param(param) => self.params.get(param).map(Shape::from),
            Name::Captured { step, name: value } => {
                let captured = self.step(step).and_then(|step| step.capture.get(value));
                captured
                    .map(|capture| Shape::from(&capture.spec))
                    .or_else(|| self.shapes.get(name).cloned())
            }
            Name::Group(_) => Some(Shape::new(Kind::List, true)),
            _ => None,
        }
    }

    /// Whether the author has limited what `item` can be in `step`. Absent if it has none.
    pub fn constrains_item(&self, step: &Step) -> Option<bool> {
        let Some(items) = &step.for_each else { return step.outer_item };
        Some(items.templates().iter().all(|source| self.constrains(source, step.outer_item)))
    }

    fn constrains(&self, template: &Template, item: Option<bool>) -> bool {
        template.names().all(|name| match name {
            Name::Item => item != Some(false),
            Name::Captured { .. } => self.shape(name).is_some_and(|shape| shape.is_safe_as_code()),
            name => self.shape(name).is_none_or(|shape| shape.is_safe_as_code()),
        })
    }

    /// What `step` reads for one item, with the steps that it rechecks and the one that undoes it.
    pub fn names_for(&self, step: &Step) -> BTreeSet<Name> {
        let undo = step.undo.as_ref().and_then(|id| self.step(id));
        let rechecks = undo.into_iter().chain([step]).flat_map(|step| &step.recheck);
        let others = rechecks.filter_map(|id| self.step(id)).chain(undo);
        let mut names = step.names();
        others.for_each(|other| {
            names.extend(other.names().into_iter().chain(other.list_names().cloned()))
        });
        names
    }

    /// The groups that any of it reads, through `use` too.
    pub fn groups(&self) -> BTreeSet<String> {
        let own = self.lock.iter().chain(self.outputs.values()).flat_map(Template::names).cloned();
        let of_steps = self
            .steps
            .iter()
            .flat_map(|step| step.names().into_iter().chain(step.list_names().cloned()));
        let inside = self.steps.iter().filter_map(Step::inner).flat_map(|inner| inner.groups());
        own.chain(of_steps)
            .filter_map(|name| name.group().map(String::from))
            .chain(inside)
            .collect()
    }

    /// Works out what follows from the steps together. `item` is as [`Step::outer_item`].
    pub(crate) fn link(&mut self, item: Option<bool>) {
        let undos = BTreeSet::from_iter(self.steps.iter().filter_map(|step| step.undo.clone()));
        for step in &mut self.steps {
            (step.is_undo, step.outer_item) = (undos.contains(&step.id), item);
        }
        for index in 0..self.steps.len() {
            let given = self.given_by(&self.steps[index]);
            self.shapes.extend(given);
        }
        for index in 0..self.steps.len() {
            let step = &self.steps[index];
            if step.is_undo {
                let items: Option<Vec<bool>> =
                    self.undone_by(step).map(|write| self.constrains_item(write)).collect();
                self.steps[index].outer_item = items.map(|items| !items.contains(&false));
            }
            let step = &self.steps[index];
            let Action::Steps(_) = step.action else { continue };
            let around = step
                .names()
                .into_iter()
                .filter_map(|name| Some((name.clone(), self.shape(&name)?)));
            let (around, item) = (BTreeMap::from_iter(around), self.constrains_item(step));
            if let Action::Steps(block) = &mut self.steps[index].action {
                let block = Arc::make_mut(&mut block.0);
                block.shapes = around;
                block.link(item);
            }
        }
    }

    /// What `step` gives besides its captures.
    fn given_by(&self, step: &Step) -> Vec<(Name, Shape)> {
        let mut given = Vec::new();
        if step.for_each.is_some() {
            let list = Shape::new(Kind::List, self.constrains_item(step) == Some(true));
            given.extend([SUCCEEDED, FAILED].map(|name| (name, list.clone())));
        }
        for used in step.used().iter().map(|used| used.record.runbook()) {
            for (name, template) in &used.outputs {
                let alone =
                    template.sole_name().and_then(|name| used.shape(name)).map(|shape| shape.kind);
                let kind = if step.for_each.is_some() {
                    Kind::List
                } else {
                    alone.unwrap_or(Kind::String)
                };
                given.push((name, Shape::new(kind, used.constrains(template, None))));
            }
        }
        let named = |name: &str| Name::Captured { step: step.id.clone(), name: name.into() };
        given.into_iter().map(|(name, shape)| (named(name), shape)).collect()
    }
}

impl Step {
    /// Those that its `for_each` reads.
    pub fn list_names(&self) -> impl Iterator<Item = &Name> {
        self.for_each.iter().flat_map(Items::templates).flat_map(Template::names)
    }

    /// Every other name that it reads. For a block, those that its steps take from outside it.
    pub fn names(&self) -> BTreeSet<Name> {
        let checks =
            self.expect.iter().flat_map(|it| [&it.stdout, &it.matches, &it.not_matches]).flatten();
        let files = self.capture.values().filter_map(|capture| capture.file());
        let mut names = BTreeSet::from_iter(
            self.item_templates().chain(checks).chain(files).flat_map(Template::names).cloned(),
        );

        let options = if let Action::Choose(options) = &self.action { &options[..] } else { &[] };
        let conditions =
            options.iter().map(|option| &option.when).chain(self.expect.iter().map(|it| &it.when));
        names.extend(conditions.flatten().flat_map(|when| when.names()).cloned());
        for prose in
            options.iter().map(|option| &option.label).chain([&self.title, &self.body]).flatten()
        {
            prose.parse::<Template>().iter().for_each(|prose| names.extend(prose.names().cloned()));
        }
        if let Some(block) = self.block() {
            let inside = block
                .steps
                .iter()
                .flat_map(|step| step.names().into_iter().chain(step.list_names().cloned()));
            names.extend(inside.filter(
                |name| !matches!(name, Name::Captured { step, .. } if block.step(step).is_some()),
            ));
        }
        names
    }
}
