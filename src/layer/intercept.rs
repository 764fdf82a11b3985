//! Makes a function that serves both the preload and a loader's table.

/// Each body gets the `Call`, and the function below. `install` puts them all into a table.
macro_rules! intercept {
    ($(fn $name:ident($($argument:ident: $type:ty),* $(,)?) -> $outcome:ty = |$call:ident, $real:ident| $body:expr;)*) => {
        $(mod $name {
            use super::*;
            use $crate::layer::call::{Call, Outcome};
            use $crate::layer::next;

            unsafe fn handle(cl: Option<$crate::opencl::Runtime>, $($argument: $type),*) -> $outcome {
                let Some((cl, $real)) = cl.and_then(|cl| Some((cl, cl.$name?))) else {
                    return Outcome::MISSING;
                };
                match Call::begin(cl, stringify!($name)) {
                    Some($call) => $body,
                    None => $real($($argument),*),
                }
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($argument: $type),*) -> $outcome {
                let object = ($($argument,)*).0 as usize;
                handle(next::preloaded($crate::layer::caller::caller!(), object), $($argument),*)
            }

            pub unsafe extern "C" fn layered($($argument: $type),*) -> $outcome {
                handle(next::LAYERED.get(), $($argument),*)
            }
        })*

        pub fn install(table: &mut opencl_sys::cl_icd::cl_icd_dispatch) {
            $(table.$name = table.$name.and(Some($name::layered));)*
        }
    };
}

pub(super) use intercept;
