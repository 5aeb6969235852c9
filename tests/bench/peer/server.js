// The Cline SDK as it comes.
import { createDefaultExecutors } from "@cline/core";

import { serve } from "./serve.js";

await serve(createDefaultExecutors());
process.exit();
