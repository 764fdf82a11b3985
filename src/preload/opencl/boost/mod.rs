//! Takes a write or a read by the fastest way. Altera's SoC runtime needs none of this, since the
//! layer sees its copies.
//!
//! The real call moves the first element. So the runtime checks the arguments, keeps the transfer's
//! place in the queue, and makes a true event. Once that has ended, the layer moves all of the bytes,
//! on a queue of its own. For a call that does not block a worker does that, while a user event holds
//! the program's queue back.

pub mod created;
mod race;
mod rules;
mod transfer;
mod workers;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use opencl_sys::*;
use race::Race;
pub use rules::{note_map, note_unmap};
pub use transfer::Transfer;
use transfer::Waits;

use super::call::{Call, Receipt};
use super::events::{self, Stretch};
use super::object::Object;
use super::queues::{self, Watched};
use super::stagers;
use crate::copy::{Direction, clock};
use crate::preload::capture::{CallKind, PassedOn};
use crate::preload::contest::Way;
use crate::preload::settings::SETTINGS;

/// What all of OpenCL's writes and reads have in common.
pub struct Request<'a> {
    pub call: &'a Call,
    pub direction: Direction,
    pub queue: Object,
    pub blocks: bool,
    pub host: *const u8,
    pub len: usize,
    pub waits: Waits,
    pub event: *mut cl_event,
}

/// A transfer that has been taken.
struct Job {
    transfer: Transfer,
    race: Race,
    watched: Arc<Watched>,
}

impl Request<'_> {
    /// `real` makes the program's call, with that place for the event.
    ///
    /// # Safety
    /// The pointers are those of the program's call. The other methods rely on that.
    pub unsafe fn make(
        &self,
        describe: impl FnOnce() -> Option<Transfer>,
        real: impl FnOnce(*mut cl_event) -> cl_int,
    ) -> cl_int {
        let (call, watched) = (self.call, queues::find(self.queue.raw()));
        let verdict = match watched {
            Some(it) if it.facts.is_altera_soc() => {
                let flags = |mem: Object| mem.info(call.cl.clGetMemObjectInfo, CL_MEM_FLAGS);
                let is_shared = |flags: u64| flags & CL_MEM_ALLOC_HOST_PTR != 0;
                let is_in_first_bank = !it.facts.two_banks
                    || describe().and_then(|it| flags(it.mem)).is_some_and(is_shared);
                rules::require(is_in_first_bank, PassedOn::SecondBank)
            }
            Some(watched) => match self.check(watched, describe) {
                Ok(job) if SETTINGS.boosts => {
                    job.watched.note_command(self.blocks);
                    match if self.blocks { self.make_now(&job) } else { self.make_later(job) } {
                        Ok(status) => return status,
                        Err(why) => Err(why),
                    }
                }
                checked => checked.map(drop),
            },
            None => Err(PassedOn::NoQueue),
        };
        // SAFETY: it is the program's place for the event.
        let status = unsafe {
            call.command((self.kind(), self.blocks), (self.queue.raw(), self.event), real, || {
                self.len
            })
        };
        if status == CL_SUCCESS {
            call.receipt(self.kind(), self.len).left_alone(verdict.err());
        }
        status
    }

    fn kind(&self) -> CallKind {
        if self.direction == Direction::Write { CallKind::Write } else { CallKind::Read }
    }

    #[inline(never)]
    fn check(
        &self,
        watched: Arc<Watched>,
        describe: impl FnOnce() -> Option<Transfer>,
    ) -> Result<Job, PassedOn> {
        rules::check_call(self.call, self.host, self.len)?;
        let transfer = describe().ok_or(PassedOn::NotPlain)?;
        // SAFETY: it is the program's list.
        unsafe { rules::check(&transfer, (self.queue, &watched), self.blocks, self.waits) }?;
        let race = Race::enter(watched.device, (self.call.name, self.blocks), self.len)?;
        Ok(Job { transfer, race, watched })
    }

    fn enqueue_first(&self, job: &Job, waits: Waits) -> Result<Object, cl_int> {
        let mut event = null_mut();
        // SAFETY: it is a part of the program's call, and the runtime has then made the event.
        unsafe {
            match job.transfer.first_element().enqueue(self.queue.raw(), waits, &mut event) {
                CL_SUCCESS => Ok(self.call.object(event)),
                error => Err(error),
            }
        }
    }

    #[inline(never)]
    fn make_now(&self, job: &Job) -> Result<cl_int, PassedOn> {
        let begun = job.watched.turns.begin_transfer(|| self.enqueue_first(job, self.waits).ok());
        let (turn, first) = begun.ok_or(PassedOn::SharedQueue)?;
        let made = job.make_after(first);
        drop(turn);
        let Ok((verdict, ns)) = made else {
            first.release_event();
            return Err(PassedOn::Failed);
        };
        self.call.count(self.kind(), None, self.len);
        job.count(self.call.receipt(self.kind(), self.len), first, (verdict, ns));
        if self.event.is_null() {
            first.release_event();
        } else {
            events::stretch(first.raw(), Stretch::After(ns));
            // SAFETY: it is the program's place for the event.
            unsafe { *self.event = first.raw() };
        }
        job.watched.read_ended();
        Ok(CL_SUCCESS)
    }

    #[inline(never)]
    fn make_later(&self, job: Job) -> Result<cl_int, PassedOn> {
        let (cl, job, taken_ns) = (self.call.cl, Arc::new(job), Arc::new(AtomicU64::new(0)));
        // A worker could not pass the call on any more, so it must find a queue to work on.
        stagers::prepare(cl, &job.watched).ok_or(PassedOn::Failed)?;
        let worker = workers::reserve(self.queue.key()).ok_or(PassedOn::SharedQueue)?;
        let gate = self.queue.new_user_event(job.watched.context).ok_or(PassedOn::Failed)?;
        // No other thread's command may come between the first element and the gate.
        let enqueue = || {
            let first = self.enqueue_first(&job, self.waits).ok()?;
            self.call.count(self.kind(), None, self.len);
            let (receipt, for_worker, taken_ns) =
                (self.call.receipt(self.kind(), self.len), Arc::clone(&job), Arc::clone(&taken_ns));
            job.transfer.mem.retain_memory();
            gate.retain_event();
            job.watched.jobs.fetch_add(1, SeqCst);
            // It starts first, in case this runtime's next call waits after all.
            worker.start(move |reservation| {
                let made = for_worker.make_after(first);
                if let Ok(outcome) = made {
                    taken_ns.store(outcome.1, SeqCst);
                    for_worker.count(receipt, first, outcome);
                }
                first.release_event();
                for_worker.transfer.mem.release_memory();
                gate.set_status(made.err().unwrap_or(CL_COMPLETE));
                gate.release_event();
                if for_worker.watched.jobs.fetch_sub(1, SeqCst) == 1
                    && for_worker.watched.references.load(SeqCst) == 0
                {
                    for_worker.watched.read_ended();
                }
                drop(reservation);
            });
            let list = [gate.raw()];
            let behind_gate = (1, list.as_ptr());
            // SAFETY: the queue is the program's, and the list is one live event.
            let mark = |marker: unsafe extern "C" fn(_, _, _, _) -> _| unsafe {
                marker(self.queue.raw(), 1, behind_gate.1, null_mut())
            };
            Some(match self.event.is_null() {
                true => Some(cl.clEnqueueMarkerWithWaitList.map_or(CL_INVALID_OPERATION, mark))
                    .filter(|&it| it != CL_SUCCESS)
                    .map_or(Ok(None), Err),
                false => self.enqueue_first(&job, behind_gate).map(Some),
            })
        };
        let last = job.watched.turns.begin_transfer(enqueue).map(|(_turn, last)| last);
        self.queue.flush();
        // The program may free its memory after an error, so the worker must be done with that.
        if matches!(last, Some(Err(_))) {
            gate.wait();
        }
        gate.release_event();
        match last.ok_or(PassedOn::SharedQueue)? {
            Ok(Some(event)) => {
                events::stretch(event.raw(), Stretch::Before(taken_ns));
                // SAFETY: it is the program's place for the event.
                unsafe { *self.event = event.raw() };
                Ok(CL_SUCCESS)
            }
            last => Ok(last.err().unwrap_or(CL_SUCCESS)),
        }
    }
}

impl Job {
    /// Gives whether it was staged, and its time; or else a status for its event.
    fn make_after(&self, first: Object) -> Result<(Result<(), PassedOn>, u64), cl_int> {
        first.wait();
        match first.status() {
            Some(CL_COMPLETE) => {}
            status => return Err(status.filter(|&it| it < 0).unwrap_or(CL_OUT_OF_RESOURCES)),
        }
        let (transfer, start_ns) = (self.transfer, clock::now_ns());
        // SAFETY: the transfer's turn has come, and the program lends its bytes until it has ended.
        let make = |stager: &mut _, way, units| unsafe {
            if way == Way::Own {
                transfer.part(units).by_runtime(stager)
            } else {
                transfer.part(units).staged(stager)
            }
        };
        let race = AssertUnwindSafe(|| {
            stagers::with(first.cl, &self.watched, |stager| {
                self.race.run(stager, transfer.units(), make)
            })
        });
        let verdict = catch_unwind(race).ok().flatten().ok_or(CL_OUT_OF_RESOURCES)?;
        Ok((verdict, clock::now_ns().saturating_sub(start_ns)))
    }

    fn count(&self, receipt: Receipt, first: Object, (verdict, ns): (Result<(), PassedOn>, u64)) {
        if let Some((command, (start_ns, end_ns))) = receipt
            .command
            .filter(|_| self.watched.is_timed)
            .and_then(|it| Some((it, first.times_ns()?)))
        {
            self.watched.record(first, command, (start_ns, end_ns + ns));
        }
        receipt.raced(verdict);
    }
}
