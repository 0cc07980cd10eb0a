//! Decides which steps follow one another, and which are for a person to pick from.

use std::iter::Peekable;

use super::command::{Command, Variable, Word};
use super::{cues, tasks};

pub(super) enum Act {
    Manual(String),
    Command(Box<Command>),
}

pub(super) struct Step {
    /// Where its code is in the page; 0 if it has none.
    pub(super) line: usize,
    pub(super) title: String,
    pub(super) body: String,
    pub(super) act: Act,
    pub(super) typed: String,
    pub(super) todo: Vec<String>,
    pub(super) may_write: bool,
    /// The page puts nothing between it and the command before it.
    pub(super) follows_on: bool,
    /// Where its block starts.
    pub(super) block: usize,
    pub(super) is_conditional: bool,
    /// It is only to be read.
    pub(super) is_background: bool,
    /// Even if it only reads, it waits for a person to ask for it.
    pub(super) is_offered: bool,
    pub(super) is_diagnosis: bool,
    /// The choice that leads to it has shown it.
    pub(super) is_asked_for: bool,
    /// What the page calls it.
    pub(super) name: Option<String>,
}

pub(super) enum Flow {
    Step(Box<Step>),
    Setting(Variable, Word),
    /// Steps that a person may skip.
    Offer(Branch),
    /// A person picks one branch at a time, until none is needed.
    Menu {
        title: String,
        body: String,
        branches: Vec<Branch>,
    },
}

#[derive(Default)]
pub(super) struct Branch {
    pub(super) label: String,
    pub(super) body: String,
    pub(super) flows: Vec<Flow>,
}

#[derive(Default)]
pub(super) struct Plan {
    pub(super) flows: Vec<Flow>,
    /// The bodies of the two endings.
    pub(super) closing: String,
    pub(super) escalation: String,
    /// Its remedy is only advice, which no step carries out.
    pub(super) ends_in_advice: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Procedure,
    Diagnosis,
    Remedy,
}

impl Purpose {
    /// Whether prose with no command is something to do before going on. Advice on where to look is not.
    fn is_task(self, prose: &str, is_numbered: bool) -> bool {
        match self {
            Self::Remedy => is_numbered || cues::gives_task(prose),
            Self::Procedure => is_numbered || cues::instructs(prose),
            Self::Diagnosis => cues::gives_task(prose),
        }
    }
}

struct Tree {
    section: Section,
    children: Vec<Tree>,
}

pub(super) fn append(text: &mut String, more: &str) {
    if !text.is_empty() && !more.is_empty() {
        *text += "\n\n";
    }
    *text += more;
}

impl Step {
    /// Adds prose that comes after its code.
    pub(super) fn add(&mut self, prose: &str) {
        let text = match &mut self.act {
            Act::Manual(task) => task,
            Act::Command(_) => &mut self.body,
        };
        // A warning that was also kept for the next step comes back if there is none.
        let (first, rest) = prose.split_once("\n\n").unwrap_or((prose, ""));
        let is_repeated = text.ends_with(first) && cues::warns(first);
        append(text, if is_repeated { rest } else { prose });
    }

    pub(super) fn manual(title: String, task: String) -> Self {
        Self {
            line: 0,
            title,
            body: String::new(),
            act: Act::Manual(task),
            typed: String::new(),
            todo: Vec::new(),
            may_write: false,
            follows_on: false,
            is_conditional: false,
            is_background: false,
            block: 0,
            is_offered: false,
            is_diagnosis: false,
            is_asked_for: false,
            name: None,
        }
    }
}

/// The first step, at any depth, for which `wanted` holds.
pub(super) fn find<'a>(flows: &'a [Flow], wanted: &impl Fn(&Step) -> bool) -> Option<&'a Step> {
    flows.iter().find_map(|flow| match flow {
        Flow::Step(step) => wanted(step).then_some(&**step),
        Flow::Setting(..) => None,
        Flow::Offer(branch) => find(&branch.flows, wanted),
        Flow::Menu { branches, .. } => {
            branches.iter().find_map(|branch| find(&branch.flows, wanted))
        }
    })
}

/// Every step, at any depth.
pub(super) fn steps(flow: &Flow) -> Vec<&Step> {
    match flow {
        Flow::Step(step) => vec![step],
        Flow::Setting(..) => Vec::new(),
        Flow::Offer(branch) => branch.flows.iter().flat_map(steps).collect(),
        Flow::Menu { branches, .. } => {
            branches.iter().flat_map(|it| &it.flows).flat_map(steps).collect()
        }
    }
}

fn first_write(flows: &mut [Flow]) -> Option<&mut Step> {
    flows.iter_mut().find_map(|flow| match flow {
        Flow::Step(step) => step.may_write.then_some(&mut **step),
        Flow::Setting(..) => None,
        Flow::Offer(branch) => first_write(&mut branch.flows),
        Flow::Menu { branches, .. } => {
            branches.iter_mut().find_map(|it| first_write(&mut it.flows))
        }
    })
}

fn writes(flows: &[Flow]) -> bool {
    find(flows, &|step| step.may_write).is_some()
}

/// Whether something is written before anybody is asked.
fn writes_unasked(flows: &[Flow]) -> bool {
    flows.iter().any(|flow| matches!(flow, Flow::Step(step) if step.may_write))
}

pub(super) fn arrange(sections: Vec<Section>) -> Plan {
    let mut sections = sections.into_iter().peekable();
    let section = sections.next().unwrap_or_default();
    let root = Tree { section, children: trees(&mut sections, 0) };
    let mut plan = Plan::default();
    plan.flows = plan.tree(root, Purpose::Procedure);
    let mut rest = tasks::gather(&mut plan.flows);

    let ends_in_advice = plan.ends_in_advice && !rest.is_empty() && !writes(&plan.flows);
    append(&mut rest, &plan.closing);
    // After the last step, a warning would come too late.
    if let Some(first) = first_write(&mut plan.flows).filter(|_| cues::warns(&rest)) {
        let warnings = Vec::from_iter(rest.split("\n#").filter(|section| cues::warns(section)));
        first.add(&warnings.join("\n#"));
    }
    Plan { closing: rest, ends_in_advice, ..plan }
}

fn trees(sections: &mut Peekable<impl Iterator<Item = Section>>, level: usize) -> Vec<Tree> {
    let mut found = Vec::new();
    while let Some(section) = sections.next_if(|section| section.level > level) {
        found.push(Tree { children: trees(sections, section.level), section });
    }
    found
}

impl Tree {
    fn has_steps(&self) -> bool {
        !self.section.units.is_empty() || self.children.iter().any(Self::has_steps)
    }

    fn text(&self, into: &mut String) {
        append(into, &heading(&self.section));
        append(into, &self.section.prose);
        self.children.iter().for_each(|child| child.text(into));
    }
}

fn heading(section: &Section) -> String {
    if section.heading.is_empty() {
        String::new()
    } else {
        format!("{} {}", "#".repeat(section.level), section.heading)
    }
}

impl Plan {
    fn tree(&mut self, tree: Tree, inherited: Purpose) -> Vec<Flow> {
        let name = cues::plain(&tree.section.heading);
        let is_background = name.is_empty() || cues::is_background(&name);
        if !tree.has_steps()
            && !name.is_empty()
            && (is_background || cues::is_escalation(&name) || cues::is_reference(&name))
        {
            let mut text = String::new();
            tree.text(&mut text);
            match () {
                () if cues::is_escalation(&name) => append(&mut self.escalation, &text),
                () if cues::is_reference(&name) => append(&mut self.closing, &text),
                () => return vec![reading(text)],
            }
            return Vec::new();
        }
        let purpose = match () {
            () if cues::is_remedy(&name) => Purpose::Remedy,
            () if cues::is_diagnosis(&name) => Purpose::Diagnosis,
            () => inherited,
        };
        self.ends_in_advice |= purpose == Purpose::Remedy;
        let marked = heading(&tree.section);
        let Tree { section: Section { units, prose, .. }, children } = tree;
        let mut flows = Vec::new();
        match () {
            () if prose.is_empty() => {}
            () if is_background => flows.push(reading(prose)),
            () => {
                let is_background = !purpose.is_task(&prose, cues::is_numbered(&name));
                flows.push(Flow::Step(Box::new(Step {
                    is_background,
                    ..Step::manual(name.clone(), prose)
                })));
            }
        }
        flows.extend(arrange_units(units, purpose, &name));
        let children = children.into_iter().map(|child| {
            let label = cues::plain(&child.section.heading);
            Branch { label, flows: self.tree(child, purpose), ..Branch::default() }
        });
        let children = children.filter(|child| !child.flows.is_empty()).collect();
        arrange_sections(&mut flows, children, purpose, &name);
        if !name_first(&mut flows, &name, &marked) && !marked.is_empty() {
            flows.push(reading(marked));
        }
        flows
    }
}

fn reading(text: String) -> Flow {
    Flow::Step(Box::new(Step { is_background: true, ..Step::manual(String::new(), text) }))
}

/// Puts a heading at the start of `flows`, if they have a step to hold it.
fn name_first(flows: &mut [Flow], name: &str, marked: &str) -> bool {
    let prepend = |text: &mut String| {
        let rest = std::mem::replace(text, marked.to_owned());
        append(text, &rest);
    };
    let is_whole = marked.trim_start_matches(['#', ' ']) == name;
    flows.iter_mut().any(|flow| {
        match flow {
            Flow::Setting(..) => return false,
            Flow::Offer(branch) => return name_first(&mut branch.flows, name, marked),
            Flow::Menu { title, .. } if title == name && is_whole => {}
            Flow::Menu { body, .. } => prepend(body),
            Flow::Step(step) if is_whole && (step.title.is_empty() || step.title == name) => {
                step.title = name.into()
            }
            Flow::Step(step) => match &mut step.act {
                Act::Manual(task) if step.body.is_empty() => prepend(task),
                _ => prepend(&mut step.body),
            },
        }
        true
    })
}

fn arrange_sections(
    flows: &mut Vec<Flow>,
    mut children: Vec<Branch>,
    purpose: Purpose,
    name: &str,
) {
    let writing = children.iter().filter(|child| writes(&child.flows)).count();
    let is_ordered = children.iter().filter(|child| cues::is_numbered(&child.label)).count() > 1;
    let mut methods = children
        .iter()
        .enumerate()
        .filter(|(_, child)| cues::is_alternative(&child.label))
        .map(|(at, _)| at);
    let among = match (methods.next(), methods.next_back()) {
        _ if writing == 0 => 0..0,
        _ if purpose == Purpose::Remedy && !is_ordered && children.len() > 1 => 0..children.len(),
        (Some(first), Some(last)) => {
            // The last of several methods is often not called one.
            let also = children[last + 1..].iter().take_while(|child| writes(&child.flows)).count();
            first..last + 1 + if children[last].label.contains("method") { also } else { 0 }
        }
        _ => 0..0,
    };
    let after = children.split_off(among.end);
    let options = children.split_off(among.start);
    let is_unsure =
        purpose == Purpose::Remedy || (purpose == Purpose::Procedure && writing > 1 && !is_ordered);
    let follow = |flows: &mut Vec<Flow>, children: Vec<Branch>| {
        for mut child in children {
            let is_optional = is_unsure || cues::is_rollback(&child.label);
            if is_optional && writes_unasked(&child.flows) {
                // To take the section is to take the first thing that it offers.
                if let Some(Flow::Offer(first)) = child.flows.first_mut() {
                    let first = std::mem::take(&mut first.flows);
                    child.flows.splice(..1, first);
                }
                flows.push(Flow::Offer(child));
            } else {
                flows.append(&mut child.flows);
            }
        }
    };
    follow(flows, children);
    if !options.is_empty() {
        flows.push(menu(name, options));
    }
    follow(flows, after);
}

/// A branch that is only a menu or an offer gives its options to this one, so nobody is asked twice.
fn menu(title: &str, options: Vec<Branch>) -> Flow {
    let mut branches = Vec::new();
    for mut option in options {
        match &mut option.flows[..] {
            [Flow::Menu { title, body, branches: inner }] if body.is_empty() => {
                branches.extend(inner.drain(..).map(|branch| Branch {
                    label: format!("{title}: {}", branch.label),
                    ..branch
                }));
            }
            [Flow::Offer(inner)] => {
                branches.push(Branch { flows: std::mem::take(&mut inner.flows), ..option })
            }
            _ => branches.push(option),
        }
    }
    let title = if title.is_empty() { "Which way" } else { title };
    Flow::Menu { title: title.to_owned(), body: String::new(), branches }
}

fn arrange_units(mut units: Vec<Unit>, purpose: Purpose, name: &str) -> Vec<Flow> {
    for unit in &mut units {
        for flow in &mut unit.flows {
            let Flow::Step(step) = flow else { continue };
            step.is_diagnosis = purpose == Purpose::Diagnosis;
            if let (Act::Manual(task), 0) = (&step.act, step.line) {
                step.is_background |= !purpose.is_task(task, unit.is_numbered == Some(true));
            }
        }
    }
    // Without numbers or a "then", the second of two writes may be the opposite of the first.
    let is_loose = |unit: &Unit| unit.is_numbered != Some(true) && writes(&unit.flows);
    let has_loose_writes =
        units.iter().filter(|unit| is_loose(unit)).count() > 1 && !cues::is_numbered(name);
    let (mut flows, mut units) = (Vec::new(), units.into_iter().peekable());
    while let Some(first) = units.next() {
        let (is_numbered, is_alternative) = (first.is_numbered, first.is_alternative);
        let mut run = vec![first];
        run.extend(std::iter::from_fn(|| {
            units.next_if(|unit| {
                (unit.is_numbered, unit.is_alternative) == (is_numbered, is_alternative)
            })
        }));
        let are_options =
            is_alternative || (purpose == Purpose::Remedy && is_numbered == Some(false));
        if are_options && run.len() > 1 && run.iter().any(|unit| writes(&unit.flows)) {
            flows.push(menu(name, run.into_iter().map(|unit| branch(unit, purpose)).collect()));
            continue;
        }
        for unit in run {
            let is_optional = purpose == Purpose::Remedy
                || cues::is_conditional(&cues::plain(&unit.opening))
                || (has_loose_writes
                    && is_loose(&unit)
                    && !cues::says(
                        &unit.opening,
                        "^first|^then|^next|^now|^finally|^after|^once|^and",
                    ));
            if is_optional && writes(&unit.flows) {
                flows.push(Flow::Offer(branch(unit, purpose)));
            } else {
                flows.extend(offer_writes(unit.flows, purpose, false));
            }
        }
    }
    flows
}

fn branch(unit: Unit, purpose: Purpose) -> Branch {
    let label = cues::title(&unit.opening).unwrap_or_else(|| label_of(&unit.flows));
    Branch { label, flows: offer_writes(unit.flows, purpose, true), ..Branch::default() }
}

fn label_of(flows: &[Flow]) -> String {
    let Some(step) = find(flows, &|step| step.may_write).or_else(|| find(flows, &|_| true)) else {
        return String::new();
    };
    if step.title.is_empty() {
        runbooks_record::text::excerpt_of(step.typed.lines().next().unwrap_or_default(), 70)
    } else {
        step.title.clone()
    }
}

/// Puts an offer before each write that the page does not simply tell its reader to do.
/// `is_chosen` says that a person has just asked for the first.
fn offer_writes(steps: Vec<Flow>, purpose: Purpose, mut is_chosen: bool) -> Vec<Flow> {
    let (mut flows, mut block, mut writing_block) = (Vec::new(), 0, None);
    for flow in steps {
        let Flow::Step(step) = &flow else {
            flows.push(flow);
            continue;
        };
        let is_run = matches!(step.act, Act::Command(_));
        let is_optional = step.is_conditional
            || purpose == Purpose::Remedy
            || (purpose == Purpose::Diagnosis && is_run);
        let is_asked_for = is_chosen && (flows.is_empty() || !step.is_conditional);
        is_chosen &= !step.may_write;
        // The lines of one block are one procedure, which nobody should leave half done.
        let is_with_last = step.block == std::mem::replace(&mut block, step.block)
            && step.follows_on
            && !step.is_conditional;
        let is_offered = (step.is_offered || (step.may_write && is_optional)) && !is_asked_for;
        let has_written = writing_block == Some(step.block);
        writing_block = Some(step.block).filter(|_| step.may_write).or(writing_block);
        match flows.last_mut() {
            Some(Flow::Offer(branch)) if is_with_last || (step.follows_on && !is_offered) => {
                branch.flows.push(flow)
            }
            _ if is_offered && !(is_with_last && has_written) => {
                let offered = vec![flow];
                flows.push(Flow::Offer(Branch {
                    label: label_of(&offered),
                    flows: offered,
                    ..Branch::default()
                }));
            }
            _ => flows.push(flow),
        }
    }
    flows
}

/// What stands under one heading, before the next.
#[derive(Default)]
pub(super) struct Section {
    pub(super) level: usize,
    pub(super) heading: String,
    pub(super) units: Vec<Unit>,
    /// The prose of a section that has no steps.
    pub(super) prose: String,
}

/// The steps of one list item, or of one code block outside a list.
pub(super) struct Unit {
    /// For an item, whether its list is numbered.
    pub(super) is_numbered: Option<bool>,
    /// The page introduces its list as alternatives.
    pub(super) is_alternative: bool,
    /// What the item or the paragraph begins with.
    pub(super) opening: String,
    pub(super) flows: Vec<Flow>,
}
