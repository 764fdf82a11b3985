//! The loops are of the shapes that gcc emits. A verdict is that of a sample at one instruction:
//! `L` for a load, `P` for polling, `S` for a store, and `-` for no access.

use super::super::decode::InstructionSet::{A32, A64, Thumb, X86};
use super::{Case, DEVICE, HEAP, STACK};

const RAX: usize = 0;
const RCX: usize = 1;
const RDX: usize = 2;
const RBP: usize = 5;
const RSI: usize = 6;
const RDI: usize = 7;

#[test]
fn x86_looks_back_three_instructions_and_round_the_loop() {
    let case = Case::new(
        X86,
        &[
            "03 17",       // 1: add edx, [rdi]
            "48 83 c7 04", // add rdi, 4
            "0f af d2",    // imul edx, edx
            "83 f2 05",    // xor edx, 5
            "48 39 f7",    // cmp rdi, rsi
            "75 ef",       // jne 1b
        ],
    );
    assert_eq!(case.with(RDI, DEVICE).verdicts(), "LLLL--");
    assert_eq!(case.with(RDI, DEVICE).access(2).unwrap().distance, -6);
    assert_eq!(case.with(RDI, HEAP).with(RCX, DEVICE).verdicts(), "------");
    let case = Case::new(
        X86,
        &[
            "48 83 c0 20",    // 1: add rax, 32
            "c5 fd fe 04 07", // vpaddd ymm0, ymm0, [rdi+rax]
            "48 39 f0",       // cmp rax, rsi
            "75 f2",          // jne 1b
        ],
    );
    assert_eq!(case.with(RDI, DEVICE).verdicts(), "LLLL");
    assert_eq!(case.with(RDI, DEVICE).access(0).unwrap().distance, 4);
}

#[test]
fn a_loop_on_ordinary_memory_is_not_charged_for_its_neighbours() {
    let case = Case::new(
        X86,
        &[
            "8b 07",       // mov eax, [rdi]
            "03 06",       // 1: add eax, [rsi]
            "48 83 c6 04", // add rsi, 4
            "48 39 d6",    // cmp rsi, rdx
            "75 f5",       // jne 1b
            "89 07",       // mov [rdi], eax
        ],
    );
    assert_eq!(case.with(RDI, DEVICE).with(RSI, HEAP).verdicts(), "L----S");
    let case = Case::new(
        Thumb,
        &[
            "6803",      // ldr r3, [r0]
            "f851 2b04", // 1: ldr r2, [r1], #4
            "4413",      // add r3, r2
            "4561",      // cmp r1, ip
            "d1fa",      // bne 1b
            "6003",      // str r3, [r0]
        ],
    );
    assert_eq!(case.with(0, DEVICE).with(1, HEAP).verdicts(), "L----S");
    let case = Case::new(
        A64,
        &[
            "b9400003", // ldr w3, [x0]
            "b8404422", // 1: ldr w2, [x1], 4
            "0b020063", // add w3, w3, w2
            "eb04003f", // cmp x1, x4
            "54ffffa1", // b.ne 1b
            "b9000003", // str w3, [x0]
        ],
    );
    assert_eq!(case.with(0, DEVICE).with(1, HEAP).verdicts(), "L----S");
}

#[test]
fn prefetches_and_address_arithmetic_are_no_access() {
    let case = Case::new(
        X86,
        &[
            "0f 18 0f",    // prefetcht0 [rdi]
            "48 8d 47 08", // lea rax, [rdi+8]
            "0f 1f 07",    // nop dword ptr [rdi]
            "0f ae 3f",    // clflush [rdi]
            "c3",          // ret
        ],
    );
    assert_eq!(case.with(RDI, DEVICE).verdicts(), "-----");
    assert_eq!(
        Case::new(
            A32,
            &[
                "f5d0f000", // pld [r0]
                "e2801008", // add r1, r0, #8
                "e12fff1e", // bx lr
            ]
        )
        .with(0, DEVICE)
        .verdicts(),
        "---"
    );
    assert_eq!(
        Case::new(
            Thumb,
            &[
                "f890 f000", // pld [r0]
                "f810 fc08", // pld [r0, #-8]
                "f810 f001", // pld [r0, r1]
                "4770",      // bx lr
            ]
        )
        .with(0, DEVICE)
        .verdicts(),
        "----"
    );
    assert_eq!(
        Case::new(
            A64,
            &[
                "f9800000", // prfm pldl1keep, [x0]
                "d50b7e20", // dc civac, x0
                "d65f03c0", // ret
            ]
        )
        .with(0, DEVICE)
        .verdicts(),
        "---"
    );
}

#[test]
fn calls_returns_and_system_calls_end_the_search() {
    let case = Case::new(
        X86,
        &[
            "8b 07", // mov eax, [rdi]
            "0f 05", // syscall
            "90",    // nop
            "8b 07", // mov eax, [rdi]
            "ff d2", // call rdx
            "90",    // nop
        ],
    );
    assert_eq!(case.with(RDI, DEVICE).verdicts(), "LL-LL-");
    let case = Case::new(
        A32,
        &[
            "e5901000", // ldr r1, [r0]
            "e8bd8010", // pop {r4, pc}
            "e320f000", // nop
            "ef000000", // svc 0
            "e5901000", // ldr r1, [r0]
            "012fff1e", // bxeq lr
            "e12fff33", // blx r3
            "e320f000", // nop
        ],
    );
    assert_eq!(case.with(0, DEVICE).verdicts(), "LL--LLL-");
    let case = Case::new(
        A64,
        &[
            "b9400001", // ldr w1, [x0]
            "d65f03c0", // ret
            "d503201f", // nop
            "d63f0060", // blr x3
            "b9400001", // ldr w1, [x0]
            "14000001", // b 1f
            "d503201f", // 1: nop
        ],
    );
    assert_eq!(case.with(0, DEVICE).verdicts(), "LL--LL-");
}

#[test]
fn a_string_copy_counts_at_itself_and_prefers_its_load() {
    let case = Case::new(
        X86,
        &[
            "f3 a4", // rep movsb
        ],
    );
    assert_eq!(case.with(RSI, DEVICE).with(RDI, HEAP).verdicts(), "L");
    assert_eq!(case.with(RSI, HEAP).with(RDI, DEVICE).verdicts(), "S");
    assert_eq!(case.with(RSI, DEVICE).with(RDI, DEVICE).verdicts(), "L");
}

#[test]
fn a_load_is_preferred_to_a_nearer_store() {
    let case = Case::new(
        A32,
        &[
            "e4913004", // 1: ldr r3, [r1], #4
            "e6ef3073", // uxtb r3, r3
            "e4803004", // str r3, [r0], #4
            "e1510002", // cmp r1, r2
            "1afffffa", // bne 1b
        ],
    );
    assert_eq!(case.with(0, DEVICE).with(1, DEVICE).verdicts(), "LLLLL");
    assert_eq!(case.with(0, DEVICE).with(1, HEAP).verdicts(), "SSSSS");
}

#[test]
fn an_array_is_found_by_its_distance_from_another() {
    let case = Case::new(
        X86,
        &[
            "f3 0f 6f 04 10", // 1: movdqu xmm0, [rax+rdx]
            "0f 11 00",       // movups [rax], xmm0
            "48 83 c0 10",    // add rax, 16
            "48 39 f0",       // cmp rax, rsi
            "75 ef",          // jne 1b
        ],
    );
    assert_eq!(case.with(RAX, HEAP).with(RDX, DEVICE.wrapping_sub(HEAP)).verdicts(), "LLLL-");
    assert_eq!(case.with(RAX, DEVICE).with(RDX, HEAP - DEVICE).verdicts(), "-SSSS");
}

#[test]
fn an_overwritten_base_is_followed_back_to_the_stack() {
    let case = Case::new(
        X86,
        &[
            "8b 45 f8",    // mov eax, [rbp-8]
            "48 98",       // cdqe
            "48 c1 e0 02", // shl rax, 2
            "48 03 45 e0", // add rax, [rbp-32]
            "48 8b 55 e8", // mov rdx, [rbp-24]
            "48 01 d0",    // add rax, rdx
            "8b 00",       // mov eax, [rax]
            "01 45 fc",    // add [rbp-4], eax
        ],
    );
    assert_eq!(case.with(RBP, STACK + 64).with(RDX, DEVICE).verdict(7), 'L');
    let case = Case::new(
        X86,
        &[
            "8b 45 f8",                // mov eax, [rbp-8]
            "48 98",                   // cdqe
            "48 8d 14 85 00 00 00 00", // lea rdx, [rax*4]
            "48 8b 45 e8",             // mov rax, [rbp-24]
            "48 01 d0",                // add rax, rdx
            "8b 00",                   // mov eax, [rax]
            "01 45 fc",                // add [rbp-4], eax
        ],
    )
    .with(RBP, STACK + 64);
    assert_eq!(case.with_slot(40, DEVICE).verdict(6), 'L');
    // The value that was loaded looks like a pointer into the mapping, which does not count.
    assert_eq!(case.with_slot(40, HEAP).with(RAX, DEVICE).verdict(6), '-');

    let case = Case::new(
        Thumb,
        &[
            "68bb", // ldr r3, [r7, #8]
            "009b", // lsls r3, r3, #2
            "687a", // ldr r2, [r7, #4]
            "4413", // add r3, r2
            "681b", // ldr r3, [r3]
            "68fa", // ldr r2, [r7, #12]
            "4413", // add r3, r2
        ],
    )
    .with(7, STACK);
    assert_eq!([0, 6].map(|at| case.with_slot(4, DEVICE).verdict(at)), ['L'; 2]);
    assert_eq!(
        [0, 6].map(|at| case.with_slot(4, HEAP).with_slot(16, DEVICE).verdict(at)),
        ['-'; 2]
    );
    let case = Case::new(
        A32,
        &[
            "e51b3008", // ldr r3, [fp, #-8]
            "e1a03103", // lsl r3, r3, #2
            "e51b2010", // ldr r2, [fp, #-16]
            "e0823003", // add r3, r2, r3
            "e5933000", // ldr r3, [r3]
            "e51b200c", // ldr r2, [fp, #-12]
            "e0823003", // add r3, r2, r3
        ],
    )
    .with(11, STACK + 20);
    assert_eq!([0, 6].map(|at| case.with_slot(4, DEVICE).verdict(at)), ['L'; 2]);
    let case = Case::new(
        A64,
        &[
            "b9801fe0", // ldrsw x0, [sp, 28]
            "d37ef400", // lsl x0, x0, 2
            "f94007e1", // ldr x1, [sp, 8]
            "8b000020", // add x0, x1, x0
            "b9400000", // ldr w0, [x0]
            "b9401be1", // ldr w1, [sp, 24]
            "0b000020", // add w0, w1, w0
        ],
    )
    .with(31, STACK);
    assert_eq!([0, 6].map(|at| case.with_slot(8, DEVICE).verdict(at)), ['L'; 2]);
    // This index leads out of the mapping.
    assert_eq!(case.with_slot(8, DEVICE).with_slot(28, 1 << 20).verdict(6), '-');
}

#[test]
fn increments_are_undone() {
    // The pointer has just left the mapping, or has just entered it.
    let (end, start) = (super::MAPPING.end, super::MAPPING.start);
    let cases = [
        Case::new(
            A32,
            &[
                "f460028d", // vld1.32 {d16-d19}, [r0]!
                "e12fff1e", // bx lr
            ],
        ),
        Case::new(
            A32,
            &[
                "e8b007f8", // ldm r0!, {r3-r10}
                "e12fff1e", // bx lr
            ],
        ),
        Case::new(
            Thumb,
            &[
                "f920 050d", // vld3.8 {d0, d2, d4}, [r0]!
                "4770",      // bx lr
            ],
        ),
        Case::new(
            Thumb,
            &[
                "ecf0 7a01", // vldmia r0!, {s15}
                "4770",      // bx lr
            ],
        ),
        Case::new(
            Thumb,
            &[
                "e8f0 2302", // ldrd r2, r3, [r0], #8
                "4770",      // bx lr
            ],
        ),
        Case::new(
            A64,
            &[
                "4cdfa800", // ld1 {v0.4s, v1.4s}, [x0], 32
                "d65f03c0", // ret
            ],
        ),
        Case::new(
            A64,
            &[
                "acc10400", // ldp q0, q1, [x0], 32
                "d65f03c0", // ret
            ],
        ),
        Case::new(
            X86,
            &[
                "8b 10",       // mov edx, [rax]
                "48 83 c0 04", // add rax, 4
                "c3",          // ret
            ],
        ),
    ];
    for case in cases {
        let last = case.instructions.len() - 1;
        assert_eq!(
            [end, start].map(|it| case.with(0, it).verdict(last)),
            ['L', '-'],
            "{:?}",
            case.instructions
        );
    }
}

#[test]
fn neon_arithmetic_hides_no_access() {
    let case = Case::new(
        Thumb,
        &[
            "f961 2a8d", // 1: vld1.32 {d18-d19}, [r1]!
            "ef60 08e2", // vadd.i32 q8, q8, q9
            "ee10 3b90", // vmov.32 r3, d16[0]
            "f940 0a8d", // vst1.32 {d16-d17}, [r0]!
            "4291",      // cmp r1, r2
            "d1f5",      // bne 1b
        ],
    );
    assert_eq!(case.with(1, DEVICE).with(0, HEAP).verdicts(), "LLLLLL");
    assert_eq!(case.with(1, HEAP).with(0, DEVICE).verdicts(), "SSSSSS");
    assert_eq!(case.with(1, HEAP).with(3, DEVICE).verdicts(), "------");
}

#[test]
fn polling_needs_a_steady_address_and_enough_samples() {
    let case = Case::new(
        X86,
        &[
            "8b 47 04", // 1: mov eax, [rdi+4]
            "a8 01",    // test al, 1
            "74 f9",    // jz 1b
        ],
    )
    .with(RDI, DEVICE);
    assert_eq!(case.sampled(1 << RAX, 8).verdicts(), "PPP");
    assert_eq!(case.sampled(1 << RAX, 7).verdicts(), "LLL");
    assert_eq!(case.sampled(1 << RDI, 8).verdicts(), "LLL");
    let case = Case::new(
        Thumb,
        &[
            "6803", // 1: ldr r3, [r0]
            "b903", // cbnz r3, 2f
            "e7fc", // b 1b
            "4770", // 2: bx lr
        ],
    );
    assert_eq!(case.with(0, DEVICE).sampled(0, 8).verdicts(), "PPP-");
}

#[test]
fn a_pointer_on_the_stack_is_steady_unless_the_loop_stores_it() {
    let waits = Case::new(
        A64,
        &[
            "f94007e0", // 1: ldr x0, [sp, 8]
            "b9400000", // ldr w0, [x0]
            "34ffffc0", // cbz w0, 1b
        ],
    );
    let walks = Case::new(
        A64,
        &[
            "f94007e0", // 1: ldr x0, [sp, 8]
            "91001001", // add x1, x0, 4
            "f90007e1", // str x1, [sp, 8]
            "b9400000", // ldr w0, [x0]
            "d2800001", // mov x1, 0
            "34ffff60", // cbz w0, 1b
        ],
    );
    let verdicts =
        [waits, walks].map(|it| it.with(31, STACK).with_slot(8, DEVICE).sampled(0, 8).verdict(0));
    assert_eq!(verdicts, ['P', 'L']);
}

#[test]
fn a_rare_access_to_a_register_is_not_charged_with_the_loop() {
    let case = Case::new(
        X86,
        &[
            "ff c0",    // 1: inc eax
            "66 85 c0", // test ax, ax
            "75 02",    // jnz 2f
            "89 07",    // mov [rdi], eax
            "39 d0",    // 2: cmp eax, edx
            "75 f3",    // jne 1b
        ],
    );
    assert_eq!(case.with(RDI, DEVICE).sampled(1 << RAX, 100).verdicts(), "---S--");
}
