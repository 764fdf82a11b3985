//! Makes a function that serves both the preload and a loader's table.

/// Each body gets the `Call`, and the function below. `install` puts them all into a table.
macro_rules! intercept {
    ($(fn $name:ident($($argument:ident: $type:ty),* $(,)?) -> $outcome:ty = |$call:ident, $real:ident| $body:expr;)*) => {
        $(mod $name {
            use super::*;
            use $crate::preload::caller::{Caller, caller};
            use $crate::preload::opencl::call::{Call, Outcome};
            use $crate::preload::opencl::next;

            #[inline(never)]
            unsafe fn handle(cl: Option<$crate::opencl::Runtime>, caller: Caller, $($argument: $type),*) -> $outcome {
                let Some((cl, $real)) = cl.and_then(|cl| Some((cl, cl.$name?))) else {
                    return Outcome::MISSING;
                };
                // SAFETY: every pointer and handle is the program's, which keeps it valid for this
                // call. The body uses each only as OpenCL would, and reads what a pointer leads to
                // only once the runtime has accepted it.
                unsafe {
                    match Call::begin(cl, stringify!($name), caller) {
                        #[allow(unused_mut)]
                        Some(mut $call) => $body,
                        None => $real($($argument),*),
                    }
                }
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($argument: $type),*) -> $outcome {
                let object = ($($argument,)*).0 as usize;
                let caller = caller!();
                let cl = next::preloaded(caller.return_address, object);
                // SAFETY: the program's duties are OpenCL's.
                unsafe { handle(cl, caller, $($argument),*) }
            }

            pub unsafe extern "C" fn layered<const LOADER: usize>($($argument: $type),*) -> $outcome {
                // SAFETY: the loader passes on the program's arguments.
                unsafe { handle(next::LAYERED[LOADER].get(), caller!(), $($argument),*) }
            }
        })*

        pub fn install<const LOADER: usize>(table: &mut opencl_sys::cl_icd::cl_icd_dispatch) {
            $(table.$name = table.$name.and(Some($name::layered::<LOADER>));)*
        }
    };
}

pub(super) use intercept;
