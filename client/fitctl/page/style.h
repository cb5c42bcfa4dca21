// How pages look.
#pragma once

#include "client/fitctl/page/html.h"

namespace fitd::fitctl {

// The only styles that a page may use: its policy blocks `style` attributes.
Html StyleSheet();

}  // namespace fitd::fitctl
