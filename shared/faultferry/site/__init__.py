"""What both servers share. It knows neither site."""
