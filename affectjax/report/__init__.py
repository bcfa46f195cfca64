"""What people look at: tables of scores, pictures, plots and pages."""
