// Decides the type and the format of a column from all of its cells.
#pragma once

#include "engine/table/dataset.h"

namespace fitd {

// For a column that was read as strings. It decides what `known` leaves open of the format, except
// for a decimal comma, which depends on the whole file.
InferredColumn InferColumn(std::string name, Column strings, const ColumnFormat& known);

// The same where there is no file to go by, so that the column's own cells decide its decimal mark.
InferredColumn InferLoneColumn(std::string name, Column strings, const ColumnFormat& known);

// For a column of numbers: finds whether they are booleans.
void InferBooleans(InferredColumn& column);
// The same, and whether they are dates that are written as numbers.
void InferFromNumbers(InferredColumn& column);

// Makes a column of strings one of arrays, if all of them look like that. It returns whether they
// did.
bool InferArrays(InferredColumn& column);

// kText if the cells hold words or tags that seldom repeat as a whole, and else kCategory.
ColumnType TypeOfStrings(const Column& strings);

}  // namespace fitd
