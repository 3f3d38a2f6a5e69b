//! The commands that the rest of the program can send.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use doorbuster_domain::{
    amounts::{Quantity, format_count},
    command::{Actor, Command, OrderAction, OrderUpdate, Outcome, Participant, ReservationRequest, SaleAdjustment},
    ids::{OrderId, SaleId, Ticket, VariantId},
    order::Order,
    payment::PaymentOptions,
    sale::Sale,
    sale_input::MAX_STOCK,
    waitlist::WaitlistEntry,
};

use super::{
    admission::{Admission, Denial},
    queue::{CommandQueues, Operation, REQUEST_TIMEOUT, Response, Revision},
    rejection::{Verdict, confirm_verdicts, predict_verdict},
    sales::find_sale,
    snapshots::SnapshotCache,
    statistics::{self, Statistics},
    store::BlockCheck,
    worker::Worker,
};
use crate::infra::{
    batcher::Batcher,
    database::Database,
    error::{Error, Result},
    job_queue::JobQueue,
    redis::Redis,
    runtime::Runtimes,
    secret::generate_id,
    shop_settings::ShopSettings,
};

/// How long a reservation waits before it asks again for units that another batch has leased.
const LEASE_POLL_INTERVAL: Duration = Duration::from_millis(2);
const MAX_PARTICIPANTS_PER_COMMAND: usize = 500;

pub struct InventoryDependencies {
    pub database: Arc<Database>,
    pub redis: Arc<Redis>,
    pub job_queue: Arc<JobQueue>,
    pub settings: Arc<ShopSettings>,
    pub runtimes: Runtimes,
    pub shop_identity: Vec<u8>,
    pub payment_options: PaymentOptions,
    pub is_blocked: Box<BlockCheck>,
}

pub enum SaleEdit {
    Revise(Box<Revision>),
    SetPaused(bool),
    SetNotice(String),
    AdjustStock { variant_id: VariantId, delta: Quantity },
}

/// Every method returns `Ok` only after its change is committed. After `Busy`, the outcome is unknown.
pub struct Inventory {
    worker: Arc<Worker>,
    verdicts: Batcher<(SaleId, ReservationRequest), Verdict>,
}

impl Inventory {
    pub fn start(dependencies: InventoryDependencies) -> Arc<Self> {
        let InventoryDependencies {
            database,
            redis,
            job_queue,
            settings,
            runtimes,
            shop_identity,
            payment_options,
            is_blocked,
        } = dependencies;
        let ((queues, ready_sales), main_runtime) = (CommandQueues::new(), runtimes.main.clone());
        let worker = Arc::new(Worker {
            admission: Admission::new(redis, &shop_identity),
            snapshots: SnapshotCache::new(Arc::clone(&database)),
            statistics: Statistics::new(),
            commit_starting: Arc::default(),
            database,
            job_queue,
            settings,
            runtimes,
            queues,
            payment_options,
            is_blocked,
        });
        main_runtime.spawn(Arc::clone(&worker).dispatch_batches(ready_sales));
        let shared_worker = Arc::clone(&worker);
        let verdicts = Batcher::new(main_runtime, move |requests: Vec<(SaleId, ReservationRequest)>| {
            let worker = Arc::clone(&shared_worker);
            async move {
                let result = confirm_verdicts(&worker.database, &worker.snapshots, &requests).await;
                result.inspect_err(|_| requests.iter().for_each(|(sale_id, _)| worker.snapshots.evict(*sale_id)))
            }
        });
        Arc::new(Self { worker, verdicts })
    }

    pub async fn reserve(&self, sale_id: SaleId, request: ReservationRequest) -> Result<Order> {
        check_quantity(request.quantity)?;
        let result = self.route_reservation(sale_id, request).await;
        self.count_outcome(sale_id, request.variant_id, &result);
        match result? {
            Outcome::Reserved(order) => Ok(order),
            outcome => Err(report_unexpected(&outcome)),
        }
    }

    /// Sends a reservation through Redis to MySQL, or to the lock-free read that confirms its rejection.
    async fn route_reservation(&self, sale_id: SaleId, request: ReservationRequest) -> Result<Outcome> {
        self.database().check_available()?;
        let mut deadline = None;
        loop {
            let mut verdict = predict_verdict(&self.worker.snapshots, sale_id, &request, self.database().now());
            if let Verdict::Rejected(_) = verdict {
                verdict = self.verdicts.load((sale_id, request)).await?;
            }
            if let Verdict::Plausible = verdict {
                verdict = match self.submit(sale_id, Operation::Apply(Command::Reserve(request)), true).await? {
                    Ok(outcome) => return Ok(outcome),
                    Err(Denial::Leased)
                        if Instant::now() < *deadline.get_or_insert(Instant::now() + REQUEST_TIMEOUT) =>
                    {
                        Box::pin(tokio::time::sleep(LEASE_POLL_INTERVAL)).await;
                        continue;
                    }
                    Err(_) => self.verdicts.load((sale_id, request)).await?,
                };
            }
            return match verdict {
                Verdict::Rejected(error) => Err(error.into()),
                // It may be a retry, or MySQL has units that Redis has denied.
                Verdict::Plausible | Verdict::NeedsLock => self.execute(sale_id, Command::Reserve(request)).await,
            };
        }
    }

    pub async fn join_waitlist(&self, sale_id: SaleId, request: ReservationRequest) -> Result<WaitlistEntry> {
        check_quantity(request.quantity)?;
        let result = self.execute(sale_id, Command::JoinWaitlist(request, Ticket(generate_id()))).await;
        self.count_outcome(sale_id, request.variant_id, &result);
        match result? {
            Outcome::Joined(entry) => Ok(entry),
            outcome => Err(report_unexpected(&outcome)),
        }
    }

    /// Returns the shopper's latest entry afterwards. Leaving again changes nothing.
    pub async fn leave_waitlist(&self, sale_id: SaleId, participant: Participant) -> Result<Option<WaitlistEntry>> {
        match self.execute(sale_id, Command::LeaveWaitlist(participant)).await? {
            Outcome::Left(entry) => Ok(entry),
            outcome => Err(report_unexpected(&outcome)),
        }
    }

    pub async fn update_order(&self, id: OrderId, actor: Actor, action: OrderAction) -> Result<OrderUpdate> {
        let command = Command::UpdateOrder { number: id.number, actor, action, random_seed: rand::random() };
        match self.execute(id.sale_id, command).await? {
            Outcome::OrderUpdated(update) => Ok(update),
            outcome => Err(report_unexpected(&outcome)),
        }
    }

    /// Ships all orders or none. Each parcel is an order number with its tracking number.
    pub async fn ship_orders(&self, sale_id: SaleId, staff: String, parcels: Vec<(i64, String)>) -> Result<()> {
        self.execute(sale_id, Command::ShipOrders { staff, parcels }).await.map(drop)
    }

    /// Removes `participants` from the sale's waitlist, and cancels their holds.
    pub async fn remove_participants(
        &self,
        sale_id: SaleId,
        staff: String,
        participants: Vec<Participant>,
    ) -> Result<()> {
        // All of them leave the waitlist before any hold is cancelled, or its units could be offered to another of them.
        for cancels_holds in [false, true] {
            for chunk in participants.chunks(MAX_PARTICIPANTS_PER_COMMAND) {
                let command =
                    Command::RemoveParticipants { staff: staff.clone(), participants: chunk.to_vec(), cancels_holds };
                self.execute(sale_id, command).await?;
            }
        }
        Ok(())
    }

    /// Returns the sale afterwards. The activity log gets `description`, followed by the sale's id.
    pub async fn edit_sale(&self, sale_id: SaleId, staff: String, description: String, edit: SaleEdit) -> Result<Sale> {
        let adjust =
            |staff, description, adjustment| Operation::Apply(Command::AdjustSale { staff, description, adjustment });
        let operation = match edit {
            SaleEdit::Revise(revision) => Operation::Revise { staff, description, revision },
            SaleEdit::SetPaused(paused) => adjust(staff, description, SaleAdjustment::SetPaused(paused)),
            SaleEdit::SetNotice(notice) => adjust(staff, description, SaleAdjustment::SetNotice(notice)),
            SaleEdit::AdjustStock { variant_id, delta } => {
                adjust(staff, description, SaleAdjustment::AdjustStock { variant_id, delta })
            }
        };
        self.execute_operation(sale_id, operation).await?;
        find_sale(&mut *self.database().inventory_pool()?.acquire().await?, sale_id).await
    }

    pub async fn delete_draft(&self, sale_id: SaleId, staff: String) -> Result<()> {
        self.execute_operation(sale_id, Operation::DeleteDraft { staff }).await.map(drop)
    }

    /// Deletes a rehearsal's copy of a sale, with its orders.
    pub async fn delete_rehearsal(&self, sale_id: SaleId) -> Result<()> {
        self.execute_operation(sale_id, Operation::DeleteRehearsal).await.map(drop)
    }

    pub fn evict_idle(&self) {
        self.worker.snapshots.evict_idle();
    }

    pub fn statistics(&self) -> &Statistics {
        &self.worker.statistics
    }

    pub(super) fn database(&self) -> &Database {
        &self.worker.database
    }

    pub(super) fn execute(&self, sale_id: SaleId, command: Command) -> impl Future<Output = Result<Outcome>> {
        self.execute_operation(sale_id, Operation::Apply(command))
    }

    fn execute_operation(&self, sale_id: SaleId, operation: Operation) -> impl Future<Output = Result<Outcome>> {
        let response = self.submit(sale_id, operation, false);
        async { response.await?.map_err(|denial| report_unexpected(&denial)) }
    }

    /// Enqueues `operation` at once, so that the returned future stays small.
    fn submit(&self, sale_id: SaleId, operation: Operation, needs_admission: bool) -> impl Future<Output = Response> {
        let receiver = self
            .database()
            .check_available()
            .map(|()| self.worker.queues.push(sale_id, operation, needs_admission, self.database().now()));
        async { receiver?.await.unwrap_or(Err(Error::Busy)) }
    }

    fn count_outcome(&self, sale_id: SaleId, variant_id: VariantId, result: &Result<Outcome>) {
        let outcome = match result {
            Ok(Outcome::Reserved(_)) => statistics::Outcome::Reserved,
            Ok(Outcome::Joined(_)) => statistics::Outcome::Joined,
            Err(Error::Rejected(reason)) => statistics::Outcome::Rejected(*reason),
            Err(Error::Busy) => statistics::Outcome::Busy,
            _ => return,
        };
        self.worker.statistics.count_outcome(sale_id, variant_id, outcome, self.database().now());
    }
}

fn check_quantity(quantity: Quantity) -> Result<()> {
    if (Quantity::ONE..=MAX_STOCK).contains(&quantity) {
        Ok(())
    } else {
        Err(Error::invalid("quantity", format!("Ask for a whole number from 1 to {}.", format_count(MAX_STOCK.0))))
    }
}

fn report_unexpected(outcome: &impl std::fmt::Debug) -> Error {
    Error::internal(format_args!("a command had the unexpected outcome {outcome:?}"))
}
