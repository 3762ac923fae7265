"""L, which factors moves into shifts; the fixpoint; and Y, the back ends that move the bits."""
