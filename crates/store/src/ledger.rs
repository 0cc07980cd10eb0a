//! A run kept in step with its journal.

use runbooks_supervisor::{
    Applied, AttemptId, Cause, Effect, Event, Exit, Moment, Observation, Owner, Refusal, Run,
    Spending, Start, State,
};

use crate::database::Sql;
use crate::journal::{self, Appended, Batch, Entry, Head, Sealed};
use crate::{Error, Lease, Store, lease, notices, now, queue};

/// Every event goes through the supervisor before it reaches the journal, so a journal holds
/// only what was accepted, and replays to the same state.
pub struct Ledger {
    store: Store,
    /// Absent unless this process drives the run.
    lease: Option<Lease>,
    run: Run,
    head: Head,
    held_lock: bool,
    /// Accepted but not yet durable. A read's result waits here to share a commit with the next intent.
    staged: Vec<Sealed>,
    /// Those of `staged` that stay true whatever another process has appended.
    facts: Vec<Event>,
}

pub struct Recovery {
    lost: Vec<Event>,
    /// False if the journal could not be read back, so that the run may be ahead of it.
    pub is_in_step: bool,
}

impl Recovery {
    /// For whoever must settle the doubt that a lost result leaves.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.lost.iter().filter_map(|fact| match fact {
            Event::Finished { attempt: AttemptId { step, .. }, observation } => {
                Some(format!("the result of `{step}` could not be recorded: {}", observation.exit))
            }
            _ => None,
        })
    }
}

impl Store {
    /// Begins a run that this process drives.
    pub fn begin(&self, start: Start, lease: Lease) -> Result<Ledger, Error> {
        let id = start.run.clone();
        self.create(start, Some(lease), |_| Ok(true))?.ok_or(Error::Executing(id))
    }

    /// For reading a run, and for recording what is not its driver's to say.
    pub fn ledger(&self, run: &str) -> Result<Ledger, Error> {
        let (run, head) = self.replay(run, None)?;
        Ok(Ledger::at(self.clone(), None, run, head))
    }

    /// For driving a run that has begun.
    pub fn take_up(&self, lease: Lease) -> Result<Ledger, Error> {
        let (run, head) = self.replay(&lease.run, lease.holder.as_deref())?;
        let mut store = self.clone();
        if run.mode().owner == Owner::Service {
            store.database = store.database.outwaiting();
        }
        Ok(Ledger::at(store, Some(lease), run, head))
    }

    /// False if the event is moot, or the run cannot be read. Neither must hold up other runs.
    pub(crate) fn tell(&self, run: &str, event: &Event) -> Result<bool, Error> {
        match self.ledger(run).and_then(|mut ledger| ledger.record(event)) {
            Err(why) if why.is_unreadable() || matches!(why, Error::Refused(_)) => Ok(false),
            told => told.map(|()| true),
        }
    }

    /// Commits the first entry together with what `first` does, unless that gives false.
    pub(crate) fn create(
        &self,
        start: Start,
        lease: Option<Lease>,
        first: impl FnOnce(&mut Sql) -> Result<bool, Error>,
    ) -> Result<Option<Ledger>, Error> {
        let mut ledger = self.stage_first(start, lease)?;
        let is_created = self
            .database
            .write(|sql| Ok(first(sql)? && ledger.append(sql)? == Appended::Durably))?;
        ledger.settle(Appended::Durably).map(|_| is_created.then_some(ledger))
    }

    fn stage_first(&self, start: Start, lease: Option<Lease>) -> Result<Ledger, Error> {
        let (at, mut head) = (now(), Head::default());
        let entry = head.seal(&start.run, at, &Event::Started(Box::new(start.clone())))?;
        let ledger = Ledger::at(self.clone(), lease, Run::begin(at, start)?, head);
        Ok(Ledger { staged: vec![entry], held_lock: false, ..ledger })
    }

    fn replay(&self, id: &str, holder: Option<&str>) -> Result<(Run, Head), Error> {
        let (mut head, mut run) = (Head::default(), None::<Run>);
        read(self, id, holder, &mut head, |entry| entry.replay(&mut run))?;
        Ok((run.ok_or_else(|| head.damaged(id, "it is missing"))?, head))
    }
}

impl Ledger {
    fn at(store: Store, lease: Option<Lease>, run: Run, head: Head) -> Self {
        let (staged, facts) = Default::default();
        Self { store, lease, held_lock: run.holds_lock(), run, head, staged, facts }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn lease(&self) -> Option<&Lease> {
        self.lease.as_ref()
    }

    pub(crate) fn holder(&self) -> Option<&str> {
        self.lease.as_ref()?.holder.as_deref()
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    pub fn into_run(self) -> Run {
        self.run
    }

    pub fn id(&self) -> &str {
        &self.run.start().run
    }

    /// The hash of the last entry, which stands for all of them.
    pub fn head(&self) -> &str {
        &self.head.hash
    }

    /// For a child that has come to rest, with every entry durable.
    pub fn report_to_parent(&self) -> Event {
        Event::ItemReported {
            run: self.id().into(),
            head: self.head().into(),
            standing: self.run.standing().into(),
        }
    }

    /// What the run's model may still use, or which budget is spent.
    pub fn allowance(&self) -> Result<Result<Spending, String>, Error> {
        Ok(self.run.allowance(self.store.spent_today(self.run.start())?))
    }

    /// Visits every durable entry, in order.
    pub fn entries(&self, mut visit: impl FnMut(Entry)) -> Result<(), Error> {
        read(&self.store, self.id(), None, &mut Head::default(), |entry| {
            visit(entry);
            Ok(())
        })
    }

    /// Takes in what other processes have appended.
    pub fn catch_up(&mut self) -> Result<(), Error> {
        self.flush()?;
        let id = self.id().to_owned();
        let holder = self.lease.as_ref().and_then(|lease| lease.holder.as_deref());
        read(&self.store, &id, holder, &mut self.head, |entry| {
            self.run.apply(entry.at, &entry.event).map(drop)
        })?;
        self.held_lock = self.run.holds_lock();
        Ok(())
    }

    /// Makes an event durable, or refuses it. A decision that comes late ends the run.
    pub fn record(&mut self, event: &Event) -> Result<(), Error> {
        match self.commit_event(event) {
            Err(Error::Refused(Refusal::Late)) => {
                self.record(&Event::Expired).and(Err(Refusal::Late.into()))
            }
            committed => committed.map(drop),
        }
    }

    /// A permit is handed out only once its intent is durable.
    pub fn commit_event(&mut self, event: &Event) -> Result<Applied, Error> {
        loop {
            let applied = self.stage(event)?;
            if self.commit()? == Appended::Durably {
                return Ok(applied);
            }
        }
    }

    /// Commits an event that begins a child or an undo together with that run's first entry, so that
    /// neither is ever without the other. With no `lease`, the service's workers drive it.
    pub fn link(&mut self, event: &Event, mut lease: Option<Lease>) -> Result<Self, Error> {
        loop {
            let Applied::Linked(start) = self.stage(event)? else {
                return Err(Refusal::OutOfTurn.into());
            };
            let mut linked = self.store.stage_first(*start, lease)?;
            // In this order, so that a lock passes from the one to the other.
            let appended = self.store.database.write(|sql| match self.append(sql)? {
                Appended::Durably => linked.append(sql),
                overtaken => Ok(overtaken),
            })?;
            if self.settle(appended)? == Appended::Durably {
                return linked.settle(Appended::Durably).map(|_| linked);
            }
            lease = linked.lease;
        }
    }

    /// Notes something that has happened. It becomes durable with the next commit.
    pub fn note(&mut self, fact: Event) -> Result<(), Error> {
        self.note_event(fact).map(drop)
    }

    /// As [`Self::note`], for a call that changes nothing outside, so its permit need not wait.
    pub fn note_event(&mut self, fact: Event) -> Result<Applied, Error> {
        let applied = self.stage(&fact)?;
        self.facts.push(fact);
        Ok(applied)
    }

    pub fn flush(&mut self) -> Result<(), Error> {
        while self.commit()? == Appended::Overtaken {}
        Ok(())
    }

    /// Notes that whoever was driving the run is gone, and what became of their command.
    pub fn note_departure(&mut self, cause: Cause) -> Result<(), Error> {
        if matches!(self.run.state(), State::Running | State::Waiting) && !self.run.is_interrupted()
        {
            self.note(Event::Interrupted { cause })?;
        }
        if let Effect::Watch(order) = self.run.effect() {
            let observation = Box::new(Observation::of(Exit::Lost));
            self.note(Event::Finished { attempt: order.attempt.clone(), observation })?;
        }
        Ok(())
    }

    /// Gives the lease up. A worker's is in the run's row until its job is released.
    pub fn let_go(&mut self) -> Result<(), Error> {
        let lease = self.lease.take().filter(|_| self.run.mode().owner != Owner::Service);
        let Some(node) = lease.as_ref().and_then(|lease| lease.holder.as_ref()) else {
            return Ok(());
        };
        self.store.database.write(|sql| lease::let_go(sql, self.id(), node)).map(drop)
    }

    /// After a failure: drops any intent that is not durable, and tries once more to commit what
    /// has already happened.
    pub fn recover(&mut self) -> Recovery {
        let facts = std::mem::take(&mut self.facts);
        if self.reload(facts.clone()).and_then(|()| self.flush()).is_ok() {
            return Recovery { lost: Vec::new(), is_in_step: true };
        }
        Recovery { lost: facts, is_in_step: self.reload(Vec::new()).is_ok() }
    }

    /// After another process has taken the run over: reads it as it now is, and adds nothing.
    pub fn stand_back(&mut self) -> Recovery {
        self.lease.iter_mut().for_each(|lease| lease.holder = None);
        Recovery {
            lost: std::mem::take(&mut self.facts),
            is_in_step: self.reload(Vec::new()).is_ok(),
        }
    }

    /// Forgets whatever is not durable, and notes `facts` again.
    fn reload(&mut self, facts: Vec<Event>) -> Result<(), Error> {
        let (run, head) = self.store.replay(self.id(), self.holder())?;
        *self = Self::at(self.store.clone(), self.lease.take(), run, head);
        // Whoever appended meanwhile may have made one moot.
        facts.into_iter().try_for_each(|fact| unless_moot(self.note(fact)))
    }

    fn stage(&mut self, event: &Event) -> Result<Applied, Error> {
        let at = now();
        if let Some(upgrade) = self.run.due_upgrade() {
            self.apply(at, &upgrade)?;
        }
        self.apply(at, event)
    }

    fn apply(&mut self, at: Moment, event: &Event) -> Result<Applied, Error> {
        let applied = self.run.apply(at, event)?;
        self.staged.push(self.head.seal(&self.run.start().run, at, event)?);
        Ok(applied)
    }

    /// The wake-up and the notice that the entries call for commit with them.
    fn append(&self, sql: &mut Sql) -> Result<Appended, Error> {
        let (run, holder) = (&self.run, self.holder());
        let batch = Batch { run, entries: &self.staged, held_lock: self.held_lock, holder };
        if journal::append(sql, &batch)? == Appended::Overtaken {
            return Ok(Appended::Overtaken);
        }
        // A driver leaves the next wake-up when it lets the run go.
        if let Some(at) =
            run.wake_at().filter(|_| holder.is_none() && run.start().asked.offered.is_none())
        {
            queue::push(sql, self.id(), at)?;
        }
        notices::leave_for(sql, run).map(|()| Appended::Durably)
    }

    fn commit(&mut self) -> Result<Appended, Error> {
        let appended = match self.staged.is_empty() {
            true => Appended::Durably,
            false => self.store.database.write(|sql| self.append(sql))?,
        };
        self.settle(appended)
    }

    fn settle(&mut self, appended: Appended) -> Result<Appended, Error> {
        let facts = std::mem::take(&mut self.facts);
        self.staged.clear();
        self.held_lock = self.run.holds_lock();
        if appended == Appended::Overtaken {
            self.reload(facts)?;
        }
        Ok(appended)
    }
}

/// For an event that the run may have moved past, such as the end of a call that was denied.
pub fn unless_moot(recorded: Result<(), Error>) -> Result<(), Error> {
    match recorded {
        Err(Error::Refused(_)) => Ok(()),
        recorded => recorded,
    }
}

/// Hands each entry after `head` to `take`, checking the chain up to the status row's end of it.
fn read(
    journal: &Store,
    id: &str,
    holder: Option<&str>,
    head: &mut Head,
    mut take: impl FnMut(Entry) -> Result<(), Refusal>,
) -> Result<(), Error> {
    let (end, held_by) = journal.head(id)?;
    if holder.is_some_and(|holder| held_by.as_deref() != Some(holder)) {
        return Err(Error::TakenOver(id.into()));
    }
    while head.length < end.length {
        let page = journal.page(id, head.length, end.length)?;
        if page.is_empty() {
            return Err(head.damaged(id, "it is missing"));
        }
        for sealed in page {
            let before = head.clone();
            take(head.open(id, &sealed)?).map_err(|why| before.damaged(id, why))?;
        }
    }
    if *head != end {
        return Err(head.damaged(id, "the entries do not end where the run's status says"));
    }
    Ok(())
}
