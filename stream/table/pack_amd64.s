#include "textflag.h"

// Every loop reads at SI and writes at DI. CX counts the items left, which are
// a positive multiple of 16.

#define BOUNDS(MIN, MAX, lanes) \
	VMOVDQU64 (SI), Z0; \
	VMOVDQU64 Z0, Z1; \
loop: \
	VMOVDQU64 (SI), Z2; \
	MIN       Z2, Z0, Z0; \
	MAX       Z2, Z1, Z1; \
	ADDQ      $64, SI; \
	SUBQ      $lanes, CX; \
	JG        loop; \
	VMOVDQU64 Z0, (AX); \
	VMOVDQU64 Z1, (BX); \
	VZEROUPPER; \
	RET

// PACK stores each item's delta from the base in Z0, if the width in AX is this one.
#define PACK(width, loop, next, MAX, SUB, NARROW, lanes) \
	CMPQ   AX, $width; \
	JNE    next; \
loop: \
	MAX    (SI), Z0, Z1; \
	SUB    Z0, Z1, Z1; \
	NARROW Z1, (DI); \
	ADDQ   $64, SI; \
	ADDQ   $(width*lanes), DI; \
	SUBQ   $lanes, CX; \
	JG     loop; \
next:

// UNPACK is the inverse of PACK.
#define UNPACK(width, loop, next, ADD, WIDEN, lanes) \
	CMPQ      AX, $width; \
	JNE       next; \
loop: \
	WIDEN     (SI), Z1; \
	ADD       Z0, Z1, Z1; \
	VMOVDQU64 Z1, (DI); \
	ADDQ      $(width*lanes), SI; \
	ADDQ      $64, DI; \
	SUBQ      $lanes, CX; \
	JG        loop; \
next:

TEXT ·bounds32(SB), NOSPLIT, $0-40
	MOVQ items_base+0(FP), SI
	MOVQ items_len+8(FP), CX
	MOVQ lows+24(FP), AX
	MOVQ highs+32(FP), BX
	BOUNDS(VPMINSD, VPMAXSD, 16)

TEXT ·bounds64(SB), NOSPLIT, $0-40
	MOVQ items_base+0(FP), SI
	MOVQ items_len+8(FP), CX
	MOVQ lows+24(FP), AX
	MOVQ highs+32(FP), BX
	BOUNDS(VPMINSQ, VPMAXSQ, 8)

TEXT ·pack32(SB), NOSPLIT, $0-60
	MOVQ         to_base+0(FP), DI
	MOVQ         width+24(FP), AX
	MOVQ         items_base+32(FP), SI
	MOVQ         items_len+40(FP), CX
	MOVL         base+56(FP), BX
	VPBROADCASTD BX, Z0
	PACK(1, one, notOne, VPMAXSD, VPSUBD, VPMOVDB, 16)
	PACK(2, two, notTwo, VPMAXSD, VPSUBD, VPMOVDW, 16)
	PACK(4, four, notFour, VPMAXSD, VPSUBD, VMOVDQU64, 16)
	VZEROUPPER
	RET

TEXT ·pack64(SB), NOSPLIT, $0-64
	MOVQ         to_base+0(FP), DI
	MOVQ         width+24(FP), AX
	MOVQ         items_base+32(FP), SI
	MOVQ         items_len+40(FP), CX
	MOVQ         base+56(FP), BX
	VPBROADCASTQ BX, Z0
	PACK(1, one, notOne, VPMAXSQ, VPSUBQ, VPMOVQB, 8)
	PACK(2, two, notTwo, VPMAXSQ, VPSUBQ, VPMOVQW, 8)
	PACK(4, four, notFour, VPMAXSQ, VPSUBQ, VPMOVQD, 8)
	PACK(8, eight, notEight, VPMAXSQ, VPSUBQ, VMOVDQU64, 8)
	VZEROUPPER
	RET

TEXT ·unpack32(SB), NOSPLIT, $0-60
	MOVQ         to_base+0(FP), DI
	MOVQ         to_len+8(FP), CX
	MOVQ         width+24(FP), AX
	MOVQ         data_base+32(FP), SI
	MOVL         base+56(FP), BX
	VPBROADCASTD BX, Z0
	UNPACK(1, one, notOne, VPADDD, VPMOVZXBD, 16)
	UNPACK(2, two, notTwo, VPADDD, VPMOVZXWD, 16)
	UNPACK(4, four, notFour, VPADDD, VMOVDQU64, 16)
	VZEROUPPER
	RET

TEXT ·unpack64(SB), NOSPLIT, $0-64
	MOVQ         to_base+0(FP), DI
	MOVQ         to_len+8(FP), CX
	MOVQ         width+24(FP), AX
	MOVQ         data_base+32(FP), SI
	MOVQ         base+56(FP), BX
	VPBROADCASTQ BX, Z0
	UNPACK(1, one, notOne, VPADDQ, VPMOVZXBQ, 8)
	UNPACK(2, two, notTwo, VPADDQ, VPMOVZXWQ, 8)
	UNPACK(4, four, notFour, VPADDQ, VPMOVZXDQ, 8)
	UNPACK(8, eight, notEight, VPADDQ, VMOVDQU64, 8)
	VZEROUPPER
	RET

// A product out of range, as that of NULL is, converts to the null integer.
TEXT ·scale64(SB), NOSPLIT, $0-72
	MOVQ         to_base+0(FP), DI
	MOVQ         floats_base+24(FP), SI
	MOVQ         floats_len+32(FP), CX
	VBROADCASTSD factor+48(FP), Z0
	VBROADCASTSD null+56(FP), Z1
	MOVQ         $0xc1e0000000000000, BX // the null integer as a float
	VPBROADCASTQ BX, Z2
	XORQ         DX, DX

loop:
	VMOVUPD   (SI)(DX*8), Z3
	VMULPD    Z0, Z3, Z4
	VCVTPD2DQ Z4, Y4
	VMOVDQU   Y4, (DI)(DX*4)
	VCVTDQ2PD Y4, Z4
	VPCMPQ    $4, Z2, Z4, K1     // in range,
	VDIVPD    Z0, Z4, Z4
	VPCMPEQQ  Z3, Z4, K1, K2     // and an exact round trip,
	VPCMPEQQ  Z3, Z1, K3         // or else NULL
	KORW      K2, K3, K2
	KMOVW     K2, AX
	CMPL      AX, $0xff
	JNE       done
	ADDQ      $8, DX
	CMPQ      DX, CX
	JL        loop

done:
	MOVQ DX, ret+64(FP)
	VZEROUPPER
	RET

TEXT ·unscale64(SB), NOSPLIT, $0-64
	MOVQ         to_base+0(FP), DI
	MOVQ         digits_base+24(FP), SI
	MOVQ         digits_len+32(FP), CX
	VBROADCASTSD factor+48(FP), Z0
	VBROADCASTSD null+56(FP), Z1
	MOVQ         $0xc1e0000000000000, BX
	VPBROADCASTQ BX, Z2

loop:
	VCVTDQ2PD (SI), Z3
	VPCMPEQQ  Z2, Z3, K1
	VDIVPD    Z0, Z3, Z3
	VMOVAPD   Z1, K1, Z3
	VMOVUPD   Z3, (DI)
	ADDQ      $32, SI
	ADDQ      $64, DI
	SUBQ      $8, CX
	JG        loop
	VZEROUPPER
	RET
