mod checkout;
mod email;
mod online;
mod staff;

use crate::support::{order::*, *};
