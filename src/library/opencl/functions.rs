//! The one table of OpenCL's functions, with C's calling convention.
//!
//! opencl3's own table calls C through Rust's function pointers, and lives in one global that
//! falls back to another library without a word.

use std::ffi::{CStr, c_void};

use opencl_sys::cl_function_types::*;
use opencl_sys::{clEnqueueAcquireGLObjects_t, clEnqueueReleaseGLObjects_t};

macro_rules! functions {
    ($($name:ident: $type:ty,)*) => {
        /// A function that the runtime lacks is `None`.
        #[allow(non_snake_case)]
        #[cfg_attr(not(layer), allow(dead_code))]
        pub struct Functions {
            $(pub $name: $type,)*
        }

        impl Functions {
            #[cfg(layer)]
            pub fn of_dispatch(table: &opencl_sys::cl_icd::cl_icd_dispatch) -> Self {
                Self { $($name: table.$name,)* }
            }

            /// # Safety
            /// `find` gives null, or the OpenCL function of that name, which stays loaded.
            pub unsafe fn found_by(find: impl Fn(&CStr) -> *mut c_void) -> Self {
                let find = |name: &str| {
                    find(CStr::from_bytes_with_nul(name.as_bytes()).expect("it ends in NUL"))
                };
                // SAFETY: each type is that function's, and `None` is its null.
                unsafe {
                    Self {
                        $($name: std::mem::transmute::<*mut c_void, $type>(
                            find(concat!(stringify!($name), "\0")),
                        ),)*
                    }
                }
            }
        }
    };
}

functions! {
    clBuildProgram: clBuildProgram_t,
    clCompileProgram: clCompileProgram_t,
    clCreateBuffer: clCreateBuffer_t,
    clCreateCommandQueue: clCreateCommandQueue_t,
    clCreateCommandQueueWithProperties: clCreateCommandQueueWithProperties_t,
    clCreateContext: clCreateContext_t,
    clCreateImage: clCreateImage_t,
    clCreateKernel: clCreateKernel_t,
    clCreateProgramWithBinary: clCreateProgramWithBinary_t,
    clCreateProgramWithSource: clCreateProgramWithSource_t,
    clCreateSubBuffer: clCreateSubBuffer_t,
    clCreateUserEvent: clCreateUserEvent_t,
    clEnqueueAcquireGLObjects: clEnqueueAcquireGLObjects_t,
    clEnqueueBarrier: clEnqueueBarrier_t,
    clEnqueueBarrierWithWaitList: clEnqueueBarrierWithWaitList_t,
    clEnqueueCopyBuffer: clEnqueueCopyBuffer_t,
    clEnqueueCopyBufferRect: clEnqueueCopyBufferRect_t,
    clEnqueueCopyBufferToImage: clEnqueueCopyBufferToImage_t,
    clEnqueueCopyImage: clEnqueueCopyImage_t,
    clEnqueueCopyImageToBuffer: clEnqueueCopyImageToBuffer_t,
    clEnqueueFillBuffer: clEnqueueFillBuffer_t,
    clEnqueueFillImage: clEnqueueFillImage_t,
    clEnqueueMapBuffer: clEnqueueMapBuffer_t,
    clEnqueueMapImage: clEnqueueMapImage_t,
    clEnqueueMarker: clEnqueueMarker_t,
    clEnqueueMarkerWithWaitList: clEnqueueMarkerWithWaitList_t,
    clEnqueueMigrateMemObjects: clEnqueueMigrateMemObjects_t,
    clEnqueueNDRangeKernel: clEnqueueNDRangeKernel_t,
    clEnqueueNativeKernel: clEnqueueNativeKernel_t,
    clEnqueueReadBuffer: clEnqueueReadBuffer_t,
    clEnqueueReadBufferRect: clEnqueueReadBufferRect_t,
    clEnqueueReadImage: clEnqueueReadImage_t,
    clEnqueueReleaseGLObjects: clEnqueueReleaseGLObjects_t,
    clEnqueueSVMFree: clEnqueueSVMFree_t,
    clEnqueueSVMMap: clEnqueueSVMMap_t,
    clEnqueueSVMMemFill: clEnqueueSVMMemFill_t,
    clEnqueueSVMMemcpy: clEnqueueSVMMemcpy_t,
    clEnqueueSVMMigrateMem: clEnqueueSVMMigrateMem_t,
    clEnqueueSVMUnmap: clEnqueueSVMUnmap_t,
    clEnqueueTask: clEnqueueTask_t,
    clEnqueueUnmapMemObject: clEnqueueUnmapMemObject_t,
    clEnqueueWriteBuffer: clEnqueueWriteBuffer_t,
    clEnqueueWriteBufferRect: clEnqueueWriteBufferRect_t,
    clEnqueueWriteImage: clEnqueueWriteImage_t,
    clFinish: clFinish_t,
    clFlush: clFlush_t,
    clGetCommandQueueInfo: clGetCommandQueueInfo_t,
    clGetContextInfo: clGetContextInfo_t,
    clGetDeviceIDs: clGetDeviceIDs_t,
    clGetDeviceInfo: clGetDeviceInfo_t,
    clGetEventInfo: clGetEventInfo_t,
    clGetEventProfilingInfo: clGetEventProfilingInfo_t,
    clGetImageInfo: clGetImageInfo_t,
    clGetKernelInfo: clGetKernelInfo_t,
    clGetKernelWorkGroupInfo: clGetKernelWorkGroupInfo_t,
    clGetMemObjectInfo: clGetMemObjectInfo_t,
    clGetPlatformIDs: clGetPlatformIDs_t,
    clGetPlatformInfo: clGetPlatformInfo_t,
    clGetProgramBuildInfo: clGetProgramBuildInfo_t,
    clLinkProgram: clLinkProgram_t,
    clReleaseCommandQueue: clReleaseCommandQueue_t,
    clReleaseContext: clReleaseContext_t,
    clReleaseEvent: clReleaseEvent_t,
    clReleaseKernel: clReleaseKernel_t,
    clReleaseMemObject: clReleaseMemObject_t,
    clReleaseProgram: clReleaseProgram_t,
    clRetainCommandQueue: clRetainCommandQueue_t,
    clRetainContext: clRetainContext_t,
    clRetainEvent: clRetainEvent_t,
    clRetainMemObject: clRetainMemObject_t,
    clSetCommandQueueProperty: clSetCommandQueueProperty_t,
    clSetEventCallback: clSetEventCallback_t,
    clSetKernelArg: clSetKernelArg_t,
    clSetUserEventStatus: clSetUserEventStatus_t,
    clWaitForEvents: clWaitForEvents_t,
}
