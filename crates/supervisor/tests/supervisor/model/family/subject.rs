//! The real runs of a family, driven as the runtime drives them.

use super::contract::Act;
use super::contract::Fate;
use super::contract::Outlook;
use super::contract::Who;
use crate::support::Driver;
use crate::support::OPERATOR;
use runbooks_record::Record;
use runbooks_supervisor::Answer;
use runbooks_supervisor::Applied;
use runbooks_supervisor::Cause;
use runbooks_supervisor::Circumstances;
use runbooks_supervisor::Effect;
use runbooks_supervisor::Event;
use runbooks_supervisor::Exit;
use runbooks_supervisor::Move;
use runbooks_supervisor::Reported;
use runbooks_supervisor::Run;
use runbooks_supervisor::State;
use std::collections::BTreeMap;
use std::sync::Arc;

pub(super) struct Family {
    pub(super) parent: Driver,
    /// By their items.
    children: BTreeMap<usize, Driver>,
}

impl Family {
    pub(super) fn of(record: Arc<Record>) -> Self {
        Self { parent: Driver::running(record, |_| {}), children: BTreeMap::new() }
    }

    pub(super) fn outlook(&self) -> Outlook {
        let run = &self.parent.run;
        let is_working =
            |driver: &Driver| matches!(driver.run.effect(), Effect::Dispatch(_) | Effect::Ask(_));
        let all = self
            .children
            .iter()
            .map(|(item, child)| (Some(*item), child))
            .chain([(None, &self.parent)]);
        let working = all
            .filter(|(_, driver)| is_working(driver))
            .map(|(who, driver)| (who, driver.run.step().id.clone()));
        Outlook {
            state: run.state(),
            working: working.collect(),
            due: self.due().map(|(slot, _)| run.items().nth(slot).unwrap().0.parse().unwrap()),
            items: run.children().map(|child| child.state).collect(),
        }
    }

    fn due(&self) -> Option<(usize, String)> {
        let Ok(Move::StartItem(due)) =
            self.parent.run.next(self.parent.now, &Circumstances::default())
        else {
            return None;
        };
        Some((due.item, due.run.map_or_else(|| format!("child-{}", due.item), String::from)))
    }

    pub(super) fn assert_no_other_item_starts(&mut self, items: usize) {
        let due = self.due().map(|(item, _)| item);
        for item in (0..=items).filter(|item| Some(*item) != due) {
            assert!(
                self.parent
                    .send(Event::ItemStarted { item, run: format!("child-{item}") })
                    .is_err(),
                "{item} started"
            );
        }
    }

    pub(super) fn undo_due(&mut self, who: Who) -> (String, bool) {
        let run = &self.driver(who).run;
        (run.step().id.clone(), matches!(run.effect(), Effect::Ask(_)))
    }

    fn driver(&mut self, who: Who) -> &mut Driver {
        who.map_or(&mut self.parent, |item| self.children.get_mut(&item).unwrap())
    }

    pub(super) fn apply(&mut self, act: Act) {
        let verdict = |had_effect| {
            let outcome = if had_effect { Reported::Success } else { Reported::Failed };
            Answer::Report { outcome, reason: Some("looked".into()), values: BTreeMap::new() }
        };
        match act {
            Act::Start(item) => {
                let (slot, run) = self.due().unwrap();
                match self.parent.apply(Event::ItemStarted { item: slot, run }).unwrap() {
                    Applied::Linked(start) => {
                        drop(self.children.insert(item, Driver::begin(*start)))
                    }
                    _ => self.driver(Some(item)).resume().unwrap(),
                }
            }
            Act::Do(who, fate) => carry_out(self.driver(who), fate),
            Act::Crash => {
                self.parent.send(Event::Interrupted { cause: Cause::ExecutorLost }).unwrap();
                self.stop_children(Cause::ExecutorLost);
            }
            Act::Resume => self.parent.resume().unwrap(),
            Act::Overrule => self.parent.answer(verdict(true)).unwrap(),
            Act::Resolve(item, had_effect) => {
                self.driver(Some(item)).answer(verdict(had_effect)).unwrap()
            }
        }
        self.report();
        if self.parent.run.is_winding_down() {
            self.stop_children(Cause::ParentStopped);
            self.report();
        }
    }

    fn stop_children(&mut self, cause: Cause) {
        for child in self.children.values_mut().filter(|child| child.run.state() == State::Running)
        {
            child.send(Event::Interrupted { cause }).unwrap();
        }
    }

    fn report(&mut self) {
        for _ in 0..2 {
            for (run, ending) in self.parent.run.unsettled_children() {
                let child =
                    self.children.values_mut().find(|child| child.run.start().run == run).unwrap();
                ending.into_iter().for_each(|ending| drop(child.send(ending)));
                let head = child.journal.len().to_string();
                if child.run.state() != State::Running && self.parent.run.is_news(&run, &head) {
                    self.parent
                        .send(Event::ItemReported {
                            run,
                            head,
                            standing: child.run.standing().into(),
                        })
                        .unwrap();
                }
            }
        }
    }

    pub(super) fn undo(mut self) -> Self {
        if self.parent.run.state() != State::Ended {
            self.parent.send(Event::Aborted { by: OPERATOR.into(), reason: None }).unwrap();
            self.report();
        }
        let started =
            || Event::UndoStarted { run: "undo".into(), by: OPERATOR.into(), caution: None };
        let Ok(Applied::Linked(start)) = self.parent.apply(started()) else {
            panic!("{:#?}", self.parent.run.report())
        };
        assert!(self.parent.send(started()).is_err(), "it is undone twice");
        Self { parent: Driver::begin(*start), children: BTreeMap::new() }
    }

    /// From JSON, as the journal keeps it.
    pub(super) fn assert_replays(&self) {
        for driver in self.children.values().chain([&self.parent]) {
            let mut replayed = Run::begin(driver.now, driver.run.start().clone()).unwrap();
            for (now, event) in &driver.journal {
                replayed
                    .apply(
                        *now,
                        &serde_json::from_str(&serde_json::to_string(event).unwrap()).unwrap(),
                    )
                    .unwrap();
            }
            assert_eq!(
                serde_json::json!(replayed.report()),
                serde_json::json!(driver.run.report())
            );
        }
    }
}

fn carry_out(driver: &mut Driver, fate: Fate) {
    if matches!(driver.run.effect(), Effect::Ask(_)) {
        driver.open_gate();
        driver
            .answer(if fate == Fate::IsDenied {
                Answer::Deny { reason: None }
            } else {
                Answer::Approve
            })
            .unwrap();
    }
    match fate {
        Fate::Works => drop(driver.execute(Exit::Code(0), "")),
        Fate::Fails => drop(driver.execute(Exit::Code(1), "")),
        Fate::IsLost => drop(driver.execute(Exit::Lost, "")),
        Fate::IsDenied => {}
    }
}
