/* bcryptprimitives.dll for Wine 8, which lacks the ProcessPrng that Rust's std imports. */

#include <windows.h>

BOOLEAN NTAPI SystemFunction036(PVOID buffer, ULONG length);

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE buffer, SIZE_T length) {
    return length <= MAXDWORD && SystemFunction036(buffer, (ULONG)length);
}
