"""Pure tensor functions: geometry, gathering, top K and ranks."""
