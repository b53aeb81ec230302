/* SMEM_BANK_CHECK: warns of the bank conflicts of one marked access. */
#pragma once

#include "device/banks.h"
#include "observe/inspection.h"

void check_banks(Inspection *inspection, BankRule rule, const Step *step);
