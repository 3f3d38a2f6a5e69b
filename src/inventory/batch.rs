//! The commands that one sale contributes to a transaction.

use doorbuster_domain::{
    command::{Command, Outcome},
    ids::SaleId,
    time::Timestamp,
};

use super::{
    admission::{Denial, LeaseId},
    queue::{BatchPermit, PendingCommand},
};
use crate::infra::error::Result;

/// One for each command of a batch, in the same order.
pub type Outcomes = Vec<Result<Outcome>>;

pub struct SaleBatch {
    pub sale_id: SaleId,
    pub commands: Vec<PendingCommand>,
    /// Answered after the commit, when a read can confirm that the units are gone.
    pub denied: Vec<(PendingCommand, Denial)>,
    pub leases: Vec<LeaseId>,
    /// `None` for a part of a failed batch, which takes no more commands.
    permit: Option<BatchPermit>,
}

impl SaleBatch {
    pub fn new(sale_id: SaleId, commands: Vec<PendingCommand>, permit: Option<BatchPermit>) -> Self {
        Self { sale_id, commands, denied: Vec::new(), leases: Vec::new(), permit }
    }

    pub fn take_waiting_commands(&mut self, cutoff: Timestamp) {
        if let Some(permit) = &self.permit {
            permit.fill_batch(&mut self.commands, cutoff);
        }
    }

    /// Returns whether a command may touch thousands of rows, as an expiry does. Such a batch must delay no other sale.
    pub fn has_bulk_command(&self) -> bool {
        use Command::{JoinWaitlist, LeaveWaitlist, Reserve, UpdateOrder};
        let is_small = |command: &Command| {
            matches!(command, Reserve(_) | JoinWaitlist(..) | LeaveWaitlist(_) | UpdateOrder { .. })
        };
        !self.commands.iter().all(|command| command.as_command().is_some_and(is_small))
    }

    pub fn list_commands(&self) -> Vec<&Command> {
        self.commands.iter().filter_map(PendingCommand::as_command).collect()
    }
}
