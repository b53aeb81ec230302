"""What launches and calculators return: plain, frozen data that prints, draws and pickles."""
