"""Every public function, cold and warm, small and large."""
